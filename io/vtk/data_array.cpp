#include <opflow/io/vtk/data_array.hpp>

#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/core.h>
#include <libdeflate.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/base/xml.hpp>

namespace opflow {
namespace {

constexpr std::int64_t kBlockBytes = 1 << 18;

template <class T>
std::string type_name() {
  return fmt::format("{}{}", std::is_floating_point_v<T> ? "Float" : (std::is_signed_v<T> ? "Int" : "UInt"),
                     8 * sizeof(T));
}

void append_base64(std::span<const std::byte> bytes, std::string& text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](std::size_t i) { return i < bytes.size() ? std::to_integer<unsigned>(bytes[i]) : 0; };
  const std::size_t start = text.size(), padding = (3 - bytes.size() % 3) % 3;
  text.resize(start + (bytes.size() + padding) / 3 * 4);
  char* digits = &text[start];
  for (std::size_t i = 0; i < bytes.size(); i += 3, digits += 4) {
    const unsigned bits = byte(i) << 16 | byte(i + 1) << 8 | byte(i + 2);
    digits[0] = kDigits[bits >> 18];
    digits[1] = kDigits[bits >> 12 & 63];
    digits[2] = kDigits[bits >> 6 & 63];
    digits[3] = kDigits[bits & 63];
  }
  std::fill(digits - padding, digits, '=');
}

/// In zlib's format, at the fastest level: slower ones gain little on real numbers.
std::vector<std::byte> compressed(std::span<const std::byte> block) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw RunError("out of memory while compressing VTK output");
  std::vector<std::byte> room(libdeflate_zlib_compress_bound(compressor.get(), block.size()));
  const std::size_t size =
      libdeflate_zlib_compress(compressor.get(), block.data(), block.size(), room.data(), room.size());
  return {room.begin(), room.begin() + static_cast<std::ptrdiff_t>(size)};
}

/// A header with the count and the sizes of the blocks, and then all of them as one run of base64.
void append_blocks(std::vector<std::vector<std::byte>> blocks, std::uint64_t block_bytes,
                   std::uint64_t all_bytes, std::string& xml) {
  std::vector<std::uint64_t> header{blocks.size(), block_bytes, all_bytes % block_bytes};
  for (const auto& block : blocks) header.push_back(block.size());
  append_base64(std::as_bytes(std::span(header)), xml);

  std::vector<std::byte> pending;
  for (auto& block : blocks) {
    pending.insert(pending.end(), block.begin(), block.end());
    block = std::vector<std::byte>();
    const auto unpadded = static_cast<std::ptrdiff_t>(pending.size() / 3 * 3);
    append_base64(std::span(pending).first(unpadded), xml);
    pending.erase(pending.begin(), pending.begin() + unpadded);
  }
  append_base64(pending, xml);
}

}  // namespace

template <class T>
std::string array_attributes(std::string_view name, int components) {
  return fmt::format(R"(Name="{}" type="{}" NumberOfComponents="{}")", escape_xml(name), type_name<T>(),
                     components);
}

template std::string array_attributes<double>(std::string_view, int);
template std::string array_attributes<float>(std::string_view, int);

template <class T>
void append_array(const DataArray& array, const CellValues<T>& fill, std::string& xml) {
  const std::int64_t per_cell = array.tuples_per_cell * array.components, cell_bytes = per_cell * sizeof(T);
  const std::int64_t block_cells = std::max<std::int64_t>(kBlockBytes / cell_bytes, 1);
  std::vector<std::vector<std::byte>> blocks((array.cells + block_cells - 1) / block_cells);
  parallel_for(std::ssize(blocks), [&](std::int64_t block) {
    const std::int64_t first = block * block_cells;
    std::vector<T> values(std::min(block_cells, array.cells - first) * per_cell);
    fill(first, values);
    blocks[block] = compressed(std::as_bytes(std::span(values)));
  });
  xml += fmt::format(R"(<DataArray {} format="binary">)", array_attributes<T>(array.name, array.components));
  append_blocks(std::move(blocks), block_cells * cell_bytes, array.cells * cell_bytes, xml);
  xml += "</DataArray>\n";
}

template void append_array(const DataArray&, const CellValues<double>&, std::string&);
template void append_array(const DataArray&, const CellValues<float>&, std::string&);
template void append_array(const DataArray&, const CellValues<std::int64_t>&, std::string&);
template void append_array(const DataArray&, const CellValues<std::int32_t>&, std::string&);
template void append_array(const DataArray&, const CellValues<std::uint8_t>&, std::string&);

}  // namespace opflow
