// An array's memory, and its way to and from the host.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

std::shared_ptr<Buffer> allocate_entries(const Device& device, DType dtype, std::int64_t entries) {
  Context& context = device.impl().context();
  if (const std::int64_t largest = context.processor().capacity().largest_buffer;
      entries > largest / size_of(dtype))
    throw InputError("Array",
                     fmt::format("{} entries of {} take {}, but a buffer of {} holds at most {}", entries,
                                 to_string(dtype), size_text(static_cast<double>(entries) * size_of(dtype)),
                                 device.name(), size_text(static_cast<double>(largest))),
                     "split the array, or choose a narrower dtype");
  return context.acquire(std::max<std::size_t>(entries * size_of(dtype), Context::kSmallArrayBytes),
                         context.arrays());
}

bool holds_every_value(DType to, DType from) {
  const bool rounds = is_integer(from) && !is_integer(to) && size_of(from) >= size_of(real_part(to));
  return promote(from, to) == to && !rounds;
}

/// Of integers.
bool holds_entries(DType to, const Array& array) {
  return to != DType::Bool && std::ranges::all_of(read_words(array), [&](kernel::Word word) {
           const kernel::Word there = kernel::convert(word, array.dtype(), real_part(to));
           return kernel::convert(there, real_part(to), array.dtype()).integer == word.integer &&
                  kernel::to_double(there, real_part(to)) == kernel::to_double(word, array.dtype());
         });
}

/// Checks a copy between `array` and so many bytes on the host.
void check_transfer(std::string_view place, const Array& array, DType from, DType to, std::size_t bytes,
                    DType on_host) {
  const bool goes_by_value = from == array.dtype() && is_integer(from) && array.impl().is_inferred;
  if (is_user(on_host) || !(holds_every_value(to, from) || (goes_by_value && holds_entries(to, array))))
    throw InputError(
        place, fmt::format("{} does not hold every value of {}", to_string(to), to_string(from)),
        fmt::format("use the C++ type of {}, or convert with copy(dtype)", to_string(array.dtype())));
  if (std::cmp_not_equal(bytes, array.size() * size_of(on_host)))
    throw InputError(
        place,
        fmt::format("an array of extents {} has {} entries, not {}", extents_text(array.extents()),
                    array.size(), static_cast<double>(bytes) / size_of(on_host)),
        "values() gives all entries, and write() takes all");
}

std::vector<std::byte> converted(std::span<const std::byte> bytes, DType from, DType to) {
  const std::size_t count = bytes.size() / size_of(from);
  const std::size_t parts_from = parts_of(from), parts_to = parts_of(to);
  std::vector<std::byte> result(count * size_of(to));
  for (std::size_t i = 0; i < count; ++i)
    for (std::size_t part = 0; part < parts_from; ++part) {
      const kernel::Word word = kernel::load(bytes.data(), i * parts_from + part, real_part(from));
      kernel::store(result.data(), i * parts_to + part, real_part(to),
                    kernel::convert(word, real_part(from), real_part(to)));
    }
  return result;
}

// These two keep the array's dtype.
void download(const Array& array, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  if (!array.is_contiguous()) return download(array.copy(), bytes);
  array.device().impl().processor().read(*array.impl().buffer, array.offset() * size_of(array.dtype()),
                                         bytes);
}

void upload(const Array& array, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (array.is_contiguous())
    return array.device().impl().processor().write(*array.impl().buffer,
                                                   array.offset() * size_of(array.dtype()), bytes);
  const Array packed = Array::uninitialized(array.dtype(), array.extents(), array.device());
  upload(packed, bytes);
  array.assign(packed);
}

}  // namespace

Requests& requests() {
  static Requests counts;
  return counts;
}

void require_device(const Array& array, const Device& device, std::string_view what, std::string_view place) {
  if (array.device() == device) return;
  throw InputError(
      place, fmt::format("{} is on {}, but the work is on {}", what, array.device().name(), device.name()),
      "make all arrays on one device; values() and write() copy between devices");
}

std::vector<kernel::Word> read_words(const Array& array) {
  std::vector<std::byte> bytes(array.size() * size_of(array.dtype()));
  download(array, bytes);
  const DType part = real_part(array.dtype());
  std::vector<kernel::Word> words(bytes.size() / size_of(part));
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = kernel::load(bytes.data(), i, part);
  return words;
}

void write_words(const Array& array, std::span<const kernel::Word> words) {
  const DType part = real_part(array.dtype());
  std::vector<std::byte> bytes(words.size() * size_of(part));
  for (std::size_t i = 0; i < words.size(); ++i) kernel::store(bytes.data(), i, part, words[i]);
  upload(array, bytes);
}

Array Array::uninitialized(DType dtype, const Extents& extents, const Device& device) {
  if (is_user(dtype))
    throw InputError("Array", fmt::format("the size of the dtype {} is unknown", to_string(dtype)),
                     "make an array for each of its members");
  const std::int64_t entries = count_entries(extents, "Array");
  return {{device, allocate_entries(device, dtype, entries), entries}, dtype, extents};
}

Array::Array(Impl memory, DType dtype, const Extents& extents)
    : impl_(std::make_shared<Impl>(std::move(memory))),
      dtype_(dtype),
      extents_(extents),
      strides_(dense_strides(extents)) {}

Array::Array(DType dtype, const Extents& extents, const Device& device)
    : Array(uninitialized(dtype, extents, device)) {
  // From the host, which is quicker than building a kernel for it.
  const std::size_t bytes = size() * size_of(dtype);
  const std::vector<std::byte> zeros(std::min<std::size_t>(bytes, 1 << 22));
  for (std::size_t done = 0; done < bytes; done += zeros.size())
    device.impl().processor().write(*impl_->buffer, done,
                                    std::span(zeros).first(std::min(zeros.size(), bytes - done)));
}

const Device& Array::device() const { return impl_->device; }

void Array::wait() const { device().impl().processor().mark()->wait(); }

void Array::read_bytes(DType dtype, std::span<std::byte> bytes) const {
  check_transfer("reading an Array", *this, dtype_, dtype, bytes.size(), dtype);
  if (dtype == dtype_) return download(*this, bytes);
  std::vector<std::byte> own(size() * size_of(dtype_));
  download(*this, own);
  std::ranges::copy(converted(own, dtype_, dtype), bytes.begin());
}

void Array::write_bytes(DType dtype, std::span<const std::byte> bytes) const {
  check_transfer("writing an Array", *this, dtype, dtype_, bytes.size(), dtype);
  if (dtype == dtype_) return upload(*this, bytes);
  upload(*this, converted(bytes, dtype, dtype_));
}

}  // namespace opflow
