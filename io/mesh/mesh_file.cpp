#include <opflow/io/mesh/mesh_file.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <span>

#include <fmt/core.h>
#include <lzma.h>
#include <zlib.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/memory.hpp>

namespace opflow {
namespace {

/// In bytes. A file is read whole, and what is made of it takes as much memory again, or more.
std::size_t largest_mesh_file() { return host_memory() / 2; }

/// Meshes shrink 3 to 30 times. A view of few distinct values shrinks far more, so a small file gets room for
/// one of any kind.
std::size_t most_decompressed(std::size_t size) {
  constexpr std::size_t kAllowance = 100'000'000, kHighestRatio = 250;
  return std::min(std::max(kAllowance, kHighestRatio * size), largest_mesh_file());
}

/// A decoder stops at the end of its data, at a fault, and when its input or its room runs out.
enum class Decoding : std::uint8_t { Unfinished, Finished, Damaged, OutOfMemory };

/// Both decoders take from the front of `input`, and leave the part of `room` that they did not fill.
using Bytes = std::span<std::uint8_t>;

class GzipDecoder {
 public:
  static constexpr std::string_view kName = "gzip", kMagic = "\x1f\x8b";

  GzipDecoder() {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  GzipDecoder(const GzipDecoder&) = delete;
  GzipDecoder& operator=(const GzipDecoder&) = delete;
  ~GzipDecoder() { inflateEnd(&stream_); }

  Decoding decode(Bytes& input, Bytes& room) {
    stream_.next_in = input.data();
    stream_.avail_in = std::min<std::size_t>(input.size(), UINT_MAX);
    stream_.next_out = room.data();
    stream_.avail_out = room.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input = input.subspan(stream_.next_in - input.data());
    room = room.last(stream_.avail_out);
    if (status == Z_MEM_ERROR) return Decoding::OutOfMemory;
    if (status == Z_OK || status == Z_BUF_ERROR) return Decoding::Unfinished;
    if (status != Z_STREAM_END) return Decoding::Damaged;
    // Parallel compressors write one member after another.
    inflateReset(&stream_);
    return input.empty() ? Decoding::Finished : Decoding::Unfinished;
  }

 private:
  z_stream stream_{};
};

class XzDecoder {
 public:
  static constexpr std::string_view kName = "xz", kMagic = "\3757zXZ";

  XzDecoder() {
    if (lzma_stream_decoder(&stream_, largest_mesh_file(), LZMA_CONCATENATED) != LZMA_OK)
      throw std::bad_alloc();
  }
  XzDecoder(const XzDecoder&) = delete;
  XzDecoder& operator=(const XzDecoder&) = delete;
  ~XzDecoder() { lzma_end(&stream_); }

  Decoding decode(Bytes& input, Bytes& room) {
    stream_.next_in = input.data();
    stream_.avail_in = input.size();
    stream_.next_out = room.data();
    stream_.avail_out = room.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_FINISH);
    input = input.last(stream_.avail_in);
    room = room.last(stream_.avail_out);
    if (status == LZMA_MEM_ERROR || status == LZMA_MEMLIMIT_ERROR) return Decoding::OutOfMemory;
    if (status == LZMA_OK || status == LZMA_BUF_ERROR) return Decoding::Unfinished;
    return status == LZMA_STREAM_END ? Decoding::Finished : Decoding::Damaged;
  }

 private:
  lzma_stream stream_{};
};

template <class Decoder>
std::string decode_all(std::string& packed, const std::string& name) {
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    throw InputError(name, fmt::format("the {} data {}", Decoder::kName, cause), fix);
  };
  const std::size_t most = most_decompressed(packed.size());
  Decoder decoder;
  Bytes input(reinterpret_cast<std::uint8_t*>(packed.data()), packed.size());
  std::string contents;
  std::array<std::uint8_t, 1 << 16> chunk{};
  for (;;) {
    Bytes room = chunk;
    const Decoding state = decoder.decode(input, room);
    contents.append(reinterpret_cast<const char*>(chunk.data()), chunk.size() - room.size());
    if (contents.size() > most)
      refuse(fmt::format("grow from {} to more than {}", size_text(packed.size()), size_text(most)),
             "check that this is the right file, and if it is, unpack it first");
    if (state == Decoding::Finished) return contents;
    if (state == Decoding::Damaged) refuse("are damaged", "copy or compress the file again");
    if (state == Decoding::OutOfMemory)
      refuse("need more memory to unpack than there is", "compress the file at a lower level");
    if (input.empty() && !room.empty()) refuse("end early", "the file is truncated: copy it again");
  }
}

}  // namespace

std::string read_mesh_file(const std::filesystem::path& path) {
  return decompressed(read_file(path, largest_mesh_file()), path.string());
}

std::string decompressed(std::string contents, const std::string& name) {
  if (contents.starts_with(GzipDecoder::kMagic)) return decode_all<GzipDecoder>(contents, name);
  if (contents.starts_with(XzDecoder::kMagic)) return decode_all<XzDecoder>(contents, name);
  return contents;
}

bool has_ending(std::string name, std::initializer_list<std::string_view> endings) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name.ends_with(".gz") || name.ends_with(".xz")) name.resize(name.rfind('.'));
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace opflow
