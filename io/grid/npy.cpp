// After the signature come a version, the length of the header, the header as a Python dict, and the values.
#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/files.hpp>
#include <opflow/core/base/parse_number.hpp>
#include <opflow/io/grid/stored_array.hpp>

namespace opflow {
namespace {

/// As in "<f4".
struct Encoding {
  bool is_big_endian;
  char kind;
  int bytes;
};

std::uint64_t unsigned_of(std::string_view bytes, bool is_big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  return bits;
}

double from_float16(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31), fraction = static_cast<int>(bits & 1023);
  const double size = exponent == 31  ? NAN
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 ? -size : size;
}

double decoded(std::string_view bytes, const Encoding& encoding) {
  const std::uint64_t bits = unsigned_of(bytes, encoding.is_big_endian);
  const int unused = 64 - 8 * encoding.bytes;
  if (encoding.kind == 'i') return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  if (encoding.kind != 'f') return static_cast<double>(bits);
  if (encoding.bytes == 2) return from_float16(bits);
  return encoding.bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                             : std::bit_cast<double>(bits);
}

class NpyFile {
 public:
  explicit NpyFile(const std::filesystem::path& file) : name_(file.string()), contents_(read_file(file)) {
    rest_ = contents_;
    take(kNpySignature.size());
    const bool is_first_version = take(2)[0] == 1;
    header_ = take(unsigned_of(take(is_first_version ? 2 : 4), /*is_big_endian=*/false));
  }

  StoredArray array() {
    const Encoding type = encoding();
    StoredArray array{extents(), entry("fortran_order").starts_with("True")};
    double count = 1;
    for (const std::int64_t extent : array.extents) count *= static_cast<double>(extent);
    if (count * type.bytes > static_cast<double>(rest_.size())) refuse_short();
    array.values.resize(static_cast<std::size_t>(count));
    for (double& value : array.values) value = decoded(take(type.bytes), type);
    return array;
  }

 private:
  [[noreturn]] void refuse_short() const {
    throw InputError(name_, "the file ends too early", "copy or save it again");
  }
  [[noreturn]] void refuse_header() const {
    throw InputError(name_, "the file's header is damaged", "save the array again with numpy.save");
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) refuse_short();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// The header, from the value of that key on.
  std::string_view entry(std::string_view key) const {
    const std::size_t start = header_.find_first_not_of(": ", header_.find(':', header_.find(key)));
    if (start == std::string_view::npos) refuse_header();
    return header_.substr(start);
  }

  Encoding encoding() const {
    const std::string_view rest = entry("descr"), type = rest.substr(1, rest.find(rest[0], 1) - 1);
    const int bytes = type.size() == 3 ? type[2] - '0' : 0;
    if (!std::has_single_bit(static_cast<unsigned>(bytes)) || bytes > 8 || bytes < 1 ||
        !(type[1] == 'i' || type[1] == 'u' || type[1] == 'b' || (type[1] == 'f' && bytes > 1)))
      throw InputError(name_, "the array does not hold real numbers of up to 64 bits",
                       "save array.astype(float); of complex numbers or records, save each part by itself");
    return {type[0] == '>', type[1], bytes};
  }

  std::vector<std::int64_t> extents() const {
    std::string_view tuple = entry("shape");
    tuple = tuple.substr(0, tuple.find(')'));
    std::vector<std::int64_t> found;
    for (std::size_t end = 0, start = 0; (start = tuple.find_first_not_of("(, L", end)) < tuple.size();) {
      end = tuple.find_first_of(", L", start);
      found.push_back(parse_number<std::int32_t>(tuple.substr(start, end - start)).value_or(-1));
      if (found.back() < 0) refuse_header();
    }
    return found;
  }

  std::string name_, contents_;
  std::string_view header_, rest_;
};

}  // namespace

StoredArray read_npy(const std::filesystem::path& file) { return NpyFile(file).array(); }

}  // namespace opflow
