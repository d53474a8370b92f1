#include <opflow/io/vtk/vtu.hpp>

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>

#include <Eigen/Core>
#include <fmt/core.h>
#include <libdeflate.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/base/xml.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>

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

/// The name, type and number of components of an array, as attributes of an XML element.
template <class T>
std::string array_attributes(std::string_view name, int components) {
  return fmt::format(R"(Name="{}" type="{}" NumberOfComponents="{}")", escape_xml(name), type_name<T>(),
                     components);
}

struct DataArray {
  std::string_view name;
  int components = 1;
  std::int64_t cells = 0;
  int tuples_per_cell = 1;
};

/// Appends a <DataArray>: compressed in blocks, and written in base64 so that the file stays XML. Several
/// threads call `fill(first, values)`, which gives the values of as many cells as it has room for, from cell
/// `first`.
template <class T, class Fill>
void append_array(const DataArray& array, const Fill& fill, std::string& xml) {
  const std::int64_t per_cell = array.tuples_per_cell * array.components, cell_bytes = per_cell * sizeof(T);
  const std::int64_t block_cells = std::max<std::int64_t>(kBlockBytes / cell_bytes, 1);
  std::vector<std::vector<std::byte>> blocks((array.cells + block_cells - 1) / block_cells);
  parallel_for(std::ssize(blocks), [&](std::int64_t block) {
    const std::int64_t first = block * block_cells;
    std::vector<T> values(std::min(block_cells, array.cells - first) * per_cell);
    fill(first, std::span(values));
    blocks[block] = compressed(std::as_bytes(std::span(values)));
  });
  xml += fmt::format(R"(<DataArray {} format="binary">)", array_attributes<T>(array.name, array.components));
  append_blocks(std::move(blocks), block_cells * cell_bytes, array.cells * cell_bytes, xml);
  xml += "</DataArray>\n";
}

/// Where each entry of a tensor goes among VTK's components.
struct Components {
  int count;
  std::vector<int> of_entry;

  explicit Components(const Shape& shape) : count(shape.size()), of_entry(count) {
    std::iota(of_entry.begin(), of_entry.end(), 0);
    if (shape == Shape{2}) count = 3;
    if (shape != Shape{2, 2}) return;
    count = 9;
    of_entry = {0, 1, 3, 4};
  }
};

/// Applies `matrix` to each entry in a run of cells, as one product. `nodal(cell, node, entry)` gives them.
template <class T, class Nodal>
void resample(const Matrix& matrix, const Components& components, std::span<T> values, Nodal nodal) {
  const auto cells = std::ssize(values) / (matrix.rows * components.count);
  const auto entries = std::ssize(components.of_entry);
  Eigen::MatrixXd at_nodes(matrix.columns, cells * entries);
  for (std::int64_t cell = 0; cell < cells; ++cell)
    for (int entry = 0; entry < entries; ++entry)
      for (int j = 0; j < matrix.columns; ++j) at_nodes(j, cell * entries + entry) = nodal(cell, j, entry);

  const Eigen::Map<const Eigen::MatrixXd> transposed(matrix.values.data(), matrix.columns, matrix.rows);
  const Eigen::MatrixXd at_points = transposed.transpose() * at_nodes;
  for (std::int64_t cell = 0; cell < cells; ++cell)
    for (int entry = 0; entry < entries; ++entry)
      for (int i = 0; i < matrix.rows; ++i)
        values[(cell * matrix.rows + i) * components.count + components.of_entry[entry]] =
            static_cast<T>(at_points(i, cell * entries + entry));
}

void append_points(const Mesh& mesh, const Matrix& points, std::string& xml) {
  const bool curved = mesh.geometric_order() > 1;
  const Matrix weights = lattice_interpolation(mesh.shape(), mesh.geometric_order(), points);
  const auto fill = [&](std::int64_t first, std::span<double> values) {
    resample(weights, Components(Shape{3}), values, [&](std::int64_t cell, int node, int axis) {
      return curved ? mesh.curved_nodes(first + cell)[node][axis] : mesh.vertex(first + cell, node)[axis];
    });
  };
  append_array<double>({"Points", 3, mesh.element_count(), points.rows}, fill, xml);
}

template <class Index>
void append_cells(std::int64_t cells, const VtkCell& each, std::string& xml) {
  const int points = each.points.rows;
  const auto connectivity = [&](std::int64_t first, std::span<Index> values) {
    std::iota(values.begin(), values.end(), first * points);
  };
  const auto offsets = [&](std::int64_t cell, std::span<Index> values) {
    for (Index& end : values) end = static_cast<Index>(++cell * points);
  };
  const auto types = [&](std::int64_t, std::span<std::uint8_t> values) {
    std::ranges::fill(values, each.type);
  };
  append_array<Index>({"connectivity", 1, cells, points}, connectivity, xml);
  append_array<Index>({"offsets", 1, cells}, offsets, xml);
  append_array<std::uint8_t>({"types", 1, cells}, types, xml);
}

bool is_point_data(const VtuArray& array) { return array.type.domain == Domain::volume(); }

std::string declarations(std::span<const VtuArray> arrays, bool of_points) {
  std::string xml;
  for (const VtuArray& array : arrays) {
    if (is_point_data(array) != of_points) continue;
    const auto attributes =
        array.type.dtype == DType::Float32 ? array_attributes<float> : array_attributes<double>;
    xml += fmt::format("<PDataArray {}/>\n", attributes(array.name, Components(*array.type.shape).count));
  }
  return xml;
}

}  // namespace

std::string vtu_start() {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}" header_type="UInt64" compressor="vtkZLibDataCompressor">
<UnstructuredGrid>
)",
                     std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian");
}

std::string pvtu_start() {
  return R"(<?xml version="1.0" encoding="UTF-8"?>
<VTKFile type="PUnstructuredGrid" version="1.0">
<PUnstructuredGrid GhostLevel="0">
)";
}

VtuGrid::VtuGrid(const Mesh& mesh, int order) : cells_(mesh.element_count()) {
  // VTK's points are equally spaced, and carry both the shape and the solution.
  const VtkCell cell = vtk_cell(mesh.shape(), std::max(order, mesh.geometric_order()));
  resample_ = reference_element(mesh.shape(), order).interpolation(cell.points);

  geometry_ = fmt::format("{}<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n", vtu_start(),
                          cells_ * cell.points.rows, cells_);
  append_points(mesh, cell.points, geometry_);
  geometry_ += "</Points>\n<Cells>\n";
  if (cells_ * cell.points.rows <= INT32_MAX)
    append_cells<std::int32_t>(cells_, cell, geometry_);
  else
    append_cells<std::int64_t>(cells_, cell, geometry_);
  geometry_ += "</Cells>\n";
}

std::string VtuGrid::file(std::span<const VtuArray> arrays) const {
  // Growing would copy hundreds of megabytes, while room that stays unused costs nothing.
  constexpr std::size_t kCharactersPerValue = 11;
  std::size_t values = 0;
  for (const VtuArray& array : arrays)
    values += cells_ * resample_.rows * Components(*array.type.shape).count;
  std::string xml;
  xml.reserve(geometry_.size() + kCharactersPerValue * values);
  xml.append(geometry_).append("<PointData>\n");
  for (const VtuArray& array : arrays)
    if (is_point_data(array)) append(array, xml);
  xml += "</PointData>\n<CellData>\n";
  for (const VtuArray& array : arrays)
    if (!is_point_data(array)) append(array, xml);
  xml += "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
  return xml;
}

void VtuGrid::append(const VtuArray& array, std::string& xml) const {
  const Matrix matrix = is_point_data(array) ? resample_ : Matrix(1, 1, 1);
  const Components components(*array.type.shape);
  const std::int64_t per_cell = array.type.domain == Domain::scalar() ? 0 : std::ssize(array.values) / cells_;
  const std::int64_t per_node = per_cell / matrix.columns;
  const auto fill = [&](std::int64_t first, auto values) {
    resample(matrix, components, values, [&](std::int64_t cell, int node, int entry) {
      return array.values[(first + cell) * per_cell + node * per_node + array.offset + entry];
    });
  };
  const DataArray layout{array.name, components.count, cells_, matrix.rows};
  if (array.type.dtype == DType::Float32)
    append_array<float>(layout, fill, xml);
  else
    append_array<double>(layout, fill, xml);
}

std::string pvtu_file(std::span<const VtuArray> arrays, std::span<const std::string> pieces) {
  std::string xml =
      fmt::format(R"({}<PPoints>
<PDataArray {}/>
</PPoints>
<PPointData>
{}</PPointData>
<PCellData>
{}</PCellData>
)",
                  pvtu_start(), array_attributes<double>("Points", 3),
                  declarations(arrays, /*of_points=*/true), declarations(arrays, /*of_points=*/false));
  for (const std::string& piece : pieces) xml += fmt::format("<Piece Source=\"{}\"/>\n", piece);
  return xml + "</PUnstructuredGrid>\n</VTKFile>\n";
}

}  // namespace opflow
