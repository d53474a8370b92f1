#include <opflow/io/vtk/vtu.hpp>

#include <algorithm>
#include <bit>
#include <map>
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

/// Applies `matrix` to each entry in a run of elements, as one product. `nodal(element, node, entry)` gives
/// them.
template <class T, class Nodal>
void resample(const Matrix& matrix, const Components& components, std::span<T> values, Nodal nodal) {
  const auto elements = std::ssize(values) / (matrix.rows * components.count);
  const auto entries = std::ssize(components.of_entry);
  Eigen::MatrixXd at_nodes(matrix.columns, elements * entries);
  for (std::int64_t e = 0; e < elements; ++e)
    for (int entry = 0; entry < entries; ++entry)
      for (int j = 0; j < matrix.columns; ++j) at_nodes(j, e * entries + entry) = nodal(e, j, entry);

  const Eigen::Map<const Eigen::MatrixXd> transposed(matrix.values.data(), matrix.columns, matrix.rows);
  const Eigen::MatrixXd at_points = transposed.transpose() * at_nodes;
  for (std::int64_t e = 0; e < elements; ++e)
    for (int entry = 0; entry < entries; ++entry)
      for (int i = 0; i < matrix.rows; ++i)
        values[(e * matrix.rows + i) * components.count + components.of_entry[entry]] =
            static_cast<T>(at_points(i, e * entries + entry));
}

/// With its points given as those of the element.
VtkCells cells_on_face(ElementShape shape, int face, int order) {
  constexpr std::uint8_t kVtkVertex = 1;
  const ElementShape side = shape.face(face);
  const bool is_point = side.dimension() == 0, turns = !is_point && shape.face_sense(face) < 0;
  VtkCells cells = is_point ? VtkCells{kVtkVertex, 1, Matrix(1, 1, 1)} : vtk_cells(side, order, 1);
  Matrix embedding(side.vertices(), shape.vertices());
  for (int k = 0; k < side.vertices(); ++k)
    embedding(k, shape.face_vertex(face, turns ? side.mirror().vertices[k] : k)) = 1;
  cells.points = cells.points * embedding;
  return cells;
}

/// The other nodes' basis functions vanish at points on the face.
Matrix from_face_nodes(const ReferenceElement& element, int face, const Matrix& points) {
  Matrix choice(element.nodes, element.by_face[face].points.rows);
  for (int i = 0; i < choice.columns; ++i) choice(element.face_nodes[face][i], i) = 1;
  return element.interpolation(points) * choice;
}

bool is_point_data(const VtuArray& array) {
  return array.type.domain != Domain::scalar() && array.type.domain != Domain::element();
}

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
  // The version tells readers in which order a hexahedron has its edges, so vtk_cells() depends on it.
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

/// Appends a <DataArray> with a tuple for each point or each cell: compressed in blocks, and written in
/// base64 so that the file stays XML. Several threads call `fill(part, first, values)`, which gives the
/// values of as many elements as it has room for, from the part's element `first` on.
template <class T, class Fill>
void VtuGrid::append_array(std::string_view name, int components, bool of_points, const Fill& fill,
                           std::string& xml) const {
  const auto width = [&](const Part& part) -> std::int64_t {
    return components * (of_points ? part.cells.points.rows : part.cells.count);
  };
  std::int64_t total = 0;
  for (const Part& part : parts_) total += part.size * width(part);

  // Blocks must be equally long, so only the first part's elements are never cut in two.
  const std::int64_t unit = width(parts_[0]), bytes = sizeof(T);
  const std::int64_t length = std::max<std::int64_t>(kBlockBytes / (unit * bytes), 1) * unit;
  std::vector<std::vector<std::byte>> blocks((total + length - 1) / length);
  parallel_for(std::ssize(blocks), [&](std::int64_t block) {
    std::vector<T> values;
    for (std::int64_t start = block * length; const Part& part : parts_) {
      const std::int64_t each = width(part), all = part.size * each;
      const std::int64_t from = std::max<std::int64_t>(start, 0), to = std::min(start + length, all);
      start -= all;
      if (from >= to) continue;
      std::vector<T> whole(((to + each - 1) / each - from / each) * each);
      fill(part, from / each, std::span(whole));
      values.insert(values.end(), &whole[from % each], &whole[from % each] + (to - from));
    }
    blocks[block] = compressed(std::as_bytes(std::span(values)));
  });
  xml += fmt::format(R"(<DataArray {} format="binary">)", array_attributes<T>(name, components));
  append_blocks(std::move(blocks), length * bytes, total * bytes, xml);
  xml += "</DataArray>\n";
}

void VtuGrid::append_points(const Mesh& mesh, std::string& xml) const {
  const int order = mesh.geometric_order();
  std::map<const Part*, Matrix> weights;
  for (const Part& part : parts_)
    weights[&part] = lattice_interpolation(part.shape, order, part.cells.points);
  const auto fill = [&](const Part& part, std::int64_t first, std::span<double> values) {
    const auto position = [&](std::int64_t i, int node, int axis) {
      const std::int64_t e = part.element(first + i);
      return order > 1 ? mesh.curved_nodes(e)[node][axis] : mesh.vertex(e, node)[axis];
    };
    resample(weights.at(&part), Components(Shape{3}), values, position);
  };
  append_array<double>("Points", 3, /*of_points=*/true, fill, xml);
}

template <class Index>
void VtuGrid::append_cells(std::string& xml) const {
  const auto first_point = [](const Part& part, std::int64_t element) {
    return part.first_point + element * part.cells.points.rows;
  };
  const auto connectivity = [&](const Part& part, std::int64_t first, std::span<Index> values) {
    std::iota(values.begin(), values.end(), first_point(part, first));
  };
  const auto offsets = [&](const Part& part, std::int64_t first, std::span<Index> values) {
    for (std::int64_t end = first_point(part, first); Index & offset : values)
      offset = static_cast<Index>(end += part.cells.points.rows / part.cells.count);
  };
  const auto types = [](const Part& part, std::int64_t, std::span<std::uint8_t> values) {
    std::ranges::fill(values, part.cells.type);
  };
  append_array<Index>("connectivity", 1, /*of_points=*/true, connectivity, xml);
  append_array<Index>("offsets", 1, /*of_points=*/false, offsets, xml);
  append_array<std::uint8_t>("types", 1, /*of_points=*/false, types, xml);
}

VtuGrid::VtuGrid(const Mesh& mesh, int order) : elements_(mesh.element_count()) {
  for (const ElementBlock& block : mesh.blocks()) {
    VtkCells each = vtk_cells(block.shape, order, mesh.geometric_order());
    Matrix resample = element_of(mesh, block.shape, order).interpolation(each.points);
    parts_.push_back({block.shape, std::move(each), std::move(resample), block.size(), block.first, nodes_});
    nodes_ += parts_.back().size * parts_.back().resample.columns;
  }
  make_geometry(mesh);
}

VtuGrid::VtuGrid(const Mesh& mesh, int order, std::span<const std::int64_t> faces) : elements_(0) {
  std::map<std::pair<ElementShape, int>, std::size_t> positions;
  for (const std::int64_t number : faces) {
    const std::int64_t element = number / mesh.faces_per_element();
    const int face = static_cast<int>(number % mesh.faces_per_element());
    const ElementShape shape = mesh.shape(element);
    const auto [position, is_new] = positions.try_emplace({shape, face}, parts_.size());
    if (is_new) {
      VtkCells each = cells_on_face(shape, face, std::max(order, mesh.geometric_order()));
      Matrix resample = from_face_nodes(element_of(mesh, shape, order), face, each.points);
      parts_.push_back({shape, std::move(each), std::move(resample)});
    }
    Part& part = parts_[position->second];
    ++part.size;
    part.elements.push_back(element);
    part.first_nodes.push_back(nodes_);
    nodes_ += part.resample.columns;
  }
  make_geometry(mesh);
}

void VtuGrid::make_geometry(const Mesh& mesh) {
  std::int64_t cells = 0;
  for (Part& part : parts_) {
    part.first_point = points_;
    points_ += part.size * part.resample.rows;
    cells += part.size * part.cells.count;
  }
  geometry_ = fmt::format("{}<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n", vtu_start(),
                          points_, cells);
  append_points(mesh, geometry_);
  geometry_ += "</Points>\n<Cells>\n";
  if (points_ <= INT32_MAX)
    append_cells<std::int32_t>(geometry_);
  else
    append_cells<std::int64_t>(geometry_);
  geometry_ += "</Cells>\n";
}

std::string VtuGrid::file(std::span<const VtuArray> arrays) const {
  // Growing would copy hundreds of megabytes, while room that stays unused costs nothing.
  constexpr std::size_t kCharactersPerValue = 11;
  std::size_t values = 0;
  for (const VtuArray& array : arrays) values += points_ * Components(*array.type.shape).count;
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
  const bool of_points = is_point_data(array);
  const Components components(*array.type.shape);
  // The array has values at each node or at each element, or the same everywhere.
  const std::int64_t stride =
      array.type.domain == Domain::scalar() ? 0 : std::ssize(array.values) / (of_points ? nodes_ : elements_);
  const auto fill = [&](const Part& part, std::int64_t first, auto values) {
    const Matrix repeat(part.cells.count, 1, 1);
    const Matrix& matrix = of_points ? part.resample : repeat;
    resample(matrix, components, values, [&](std::int64_t i, int node, int entry) {
      const std::int64_t place = of_points ? part.node(first + i) + node : part.element(first + i);
      return array.values[place * stride + array.offset + std::int64_t{entry} * array.step];
    });
  };
  if (array.type.dtype == DType::Float32)
    append_array<float>(array.name, components.count, of_points, fill, xml);
  else
    append_array<double>(array.name, components.count, of_points, fill, xml);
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
