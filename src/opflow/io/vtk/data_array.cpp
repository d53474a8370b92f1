#include <opflow/io/vtk/data_array.hpp>

#include <algorithm>

#include <fmt/core.h>
#include <zlib.h>

#include <opflow/core/base/error.hpp>

namespace opflow {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (std::string_view("&<>\"\t\n\r").find(c) != std::string_view::npos)
      result += fmt::format("&#{};", static_cast<int>(c));
    else
      result += static_cast<unsigned char>(c) < ' ' ? '?' : c;  // XML cannot hold other control characters
  }
  return result;
}

void append_base64(std::string_view bytes, std::string& text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (; !bytes.empty(); bytes.remove_prefix(std::min<std::size_t>(3, bytes.size()))) {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += i <= bytes.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
}

}  // namespace

DataArray::DataArray(std::string_view name, std::string_view type, int components)
    : start_tag_(fmt::format(R"(<DataArray Name="{}" type="{}" NumberOfComponents="{}" format="binary">)",
                             escaped(name), type, components)) {}

void DataArray::compress_block() {
  const std::size_t start = compressed_.size();
  uLongf size = compressBound(block_.size());
  compressed_.resize(start + size);
  if (compress2(reinterpret_cast<Bytef*>(&compressed_[start]), &size,
                reinterpret_cast<const Bytef*>(block_.data()), block_.size(), Z_BEST_SPEED) != Z_OK)
    throw RunError("out of memory while compressing VTK output");
  compressed_.resize(start + size);
  compressed_sizes_.push_back(size);
  block_.clear();
}

void DataArray::write(std::string& xml) && {
  const std::uint64_t partial_block = block_.size();
  if (partial_block > 0) compress_block();
  std::vector<std::uint64_t> header{compressed_sizes_.size(), kBlockBytes, partial_block};
  for (const std::uint64_t size : compressed_sizes_) header.push_back(size);

  xml += start_tag_;
  append_base64({reinterpret_cast<const char*>(header.data()), header.size() * sizeof(header[0])}, xml);
  append_base64(compressed_, xml);
  xml += "</DataArray>\n";
}

}  // namespace opflow
