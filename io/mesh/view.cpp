// From what a view says about the file's nodes and elements to polynomials on the mesh's.
#include <opflow/io/mesh/view.hpp>

#include <map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/mesh/gmsh_scheme.hpp>
#include <opflow/io/mesh/mesh_file.hpp>

namespace opflow {
namespace {

using namespace points;
using Kind = GmshView::Kind;

constexpr int kMaxDegree = 10;

/// Adds `weights` times the values at some nodes, which `at(node)` points to, to `sums`.
template <class At>
void combine(std::span<const double> weights, At at, std::span<double> sums) {
  for (std::size_t node = 0; node < weights.size(); ++node)
    for (std::size_t entry = 0; weights[node] != 0 && entry < sums.size(); ++entry)
      sums[entry] += weights[node] * at(node)[entry];
}

std::span<const double> row(const Matrix& matrix, int i) {
  return std::span(matrix.values).subspan(i * matrix.columns, matrix.columns);
}

/// An element of degree 0 has one value, and no lattice.
Matrix interpolation_from(ElementShape shape, int degree, const Matrix& points) {
  return degree == 0 ? Matrix(points.rows, 1, 1) : lattice_interpolation(shape, degree, points);
}

/// Takes an element's values, as the file lists them, to the lattice of that degree.
struct Placement {
  int degree;
  Matrix weights;

  void raise(ElementShape shape, int to) {
    if (to > degree) *this = {to, interpolation_from(shape, degree, lattice(shape, to).points) * weights};
  }
};

/// By symmetry: where it takes each point of the lattice.
std::vector<std::vector<int>> lattice_images(ElementShape shape, int degree) {
  if (degree == 0) return {shape.symmetries().size(), std::vector{0}};
  const Matrix& points = lattice(shape, degree).points;
  return find_images(shape, points, points);
}

/// Drops the entries of vectors and matrices that lie beyond the dimension, if all are zero.
Shape cut_to(int dimension, int components, std::vector<double>& values) {
  if (components != 3 && components != 9) return components == 1 ? Shape{} : Shape{components};
  const auto is_beyond = [&](std::size_t i) {
    return static_cast<int>(std::max(i % 3, i % components / 3)) >= dimension;
  };
  std::vector<double> kept;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_beyond(i)) kept.push_back(values[i]);
    if (is_beyond(i) && values[i] != 0) return components == 3 ? Shape{3} : Shape{3, 3};
  }
  values = std::move(kept);
  return Shape(std::vector(dimension == 1 ? 0 : (components == 3 ? 1 : 2), dimension));
}

/// One of the mesh's elements, on any rank.
struct TargetElement {
  std::int64_t original_index;
  Corners corners;
};

class ViewPlacer {
 public:
  ViewPlacer(const Mesh& mesh, GmshFile& numbering, GmshView view, const DataSource& source)
      : mesh_(mesh),
        file_(numbering),
        view_(std::move(view)),
        source_(source),
        elements_(domain_elements(numbering)),
        nodes_(file_.node_tags, "node", file_.name) {
    if (elements_.dimension() != mesh.dimension() || std::ssize(elements_.tags) != mesh.total_element_count())
      refuse_mesh(fmt::format("it has {} elements in {}-D, not {} in {}-D", elements_.tags.size(),
                              elements_.dimension(), mesh.total_element_count(), mesh.dimension()));
    element_nodes_ = find_nodes(elements_, nodes_);
    index_records();
    choose_placements();
  }

  View place(std::span<const TargetElement> targets) const {
    const std::size_t entries = view_.components;
    std::map<ElementShape, std::vector<std::vector<int>>> images;
    std::size_t size = 0;
    for (const ElementBlock& block : mesh_.blocks()) {
      images[block.shape] = lattice_images(block.shape, degree_);
      size += block.total * block.shape.nodes(degree_) * entries;
    }
    std::vector<double> values(size);
    std::span<double> next = values;
    for (const TargetElement& target : targets) {
      const std::vector<int>& in_file = images.at(target.corners.shape)[symmetry_in_file(target).number];
      const Matrix& weights = placements_.at(elements_.types[target.original_index]).weights;
      const auto given = values_of(target.original_index, weights.columns);
      for (const int point : in_file) {
        combine(row(weights, point), [&](std::size_t node) { return given[node]; }, next.first(entries));
        next = next.subspan(entries);
      }
    }
    Shape shape = cut_to(mesh_.dimension(), view_.components, values);
    return {{}, degree_, std::move(shape), std::move(values)};
  }

 private:
  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const {
    throw InputError(source_.file.string(), fmt::format("the view '{}' {}", source_.name, cause), fix);
  }

  [[noreturn]] void refuse_mesh(std::string_view difference) const {
    refuse(fmt::format("belongs to another mesh: {}", difference),
           "solve on that mesh, or save the view on this one");
  }

  /// Records of elements that are not the domain's, such as its boundary's, are passed over.
  void index_records() {
    const TagIndex elements(elements_.tags, "element", file_.name);
    const bool at_nodes = view_.kind == Kind::Nodes;
    records_.resize(at_nodes ? file_.node_tags.size() : elements_.tags.size());
    for (const GmshView::Record& record : view_.records) {
      const auto repeat = elements_.repeats.find(record.tag);
      const auto position =
          at_nodes ? nodes_.find(record.tag)
                   : elements.find(repeat == elements_.repeats.end() ? record.tag : repeat->second);
      if (at_nodes && !position) refuse_mesh(fmt::format("this one has no node {}", record.tag));
      if (!position) continue;
      if (records_[*position] && !std::ranges::equal(values_in(*records_[*position]), values_in(record)))
        refuse(fmt::format("has two values for {} {}", at_nodes ? "node" : "element", record.tag),
               "keep one");
      records_[*position] = &record;
    }
  }

  std::span<const double> values_in(const GmshView::Record& record) const {
    return std::span(view_.values)
        .subspan(record.first, static_cast<std::size_t>(record.nodes) * view_.components);
  }

  const GmshView::Record& record_of(std::int64_t position) const {
    if (records_[position]) return *records_[position];
    refuse(view_.kind == Kind::Nodes ? fmt::format("has no value for node {}", file_.node_tags[position])
                                     : fmt::format("has no value for element {}", elements_.tags[position]),
           "give values on the whole mesh");
  }

  /// The first element of each type speaks for the others. All types get the highest degree among them.
  void choose_placements() {
    for (std::int64_t e = 0; e < std::ssize(elements_.types); ++e) {
      const GmshType* type = elements_.types[e];
      if (placements_.contains(type)) continue;
      placements_[type] = placement_for(*type, view_.kind == Kind::Nodes ? type->nodes : record_of(e).nodes);
      degree_ = std::max(degree_, placements_[type].degree);
    }
    for (auto& [type, placement] : placements_) placement.raise(type->shape, degree_);
  }

  Placement placement_for(const GmshType& own, int values) const {
    const ElementShape shape = own.shape;
    if (view_.kind == Kind::ElementNodes && view_.bases.contains(shape)) {
      const GmshView::Basis& basis = view_.bases.at(shape);
      const double least = degree_of(basis, shape);
      if (least > kMaxDegree)
        refuse(fmt::format("is no polynomial of degree {} or less", kMaxDegree), "save it at a lower order");
      const int degree = std::max(static_cast<int>(least), 1);  // so that the view is on the volume
      return {degree, sample(basis, shape, lattice(shape, degree).points)};
    }
    if (values == 1) return {0, Matrix(1, 1, 1)};
    const GmshType* type = values == own.nodes ? &own : gmsh_type_with(shape, values);
    if (!type)
      refuse(fmt::format("has {} values an element, which fit no {} of order 1 to 4", values, shape.name()),
             "save it with its $InterpolationScheme");
    return {type->order, to_lattice(*type)};
  }

  /// For an element of the file, where each of its nodes' values start.
  std::vector<const double*> values_of(std::int64_t element, int nodes) const {
    if (view_.kind != Kind::Nodes && record_of(element).nodes != nodes)
      refuse(fmt::format("has {} values for element {}, not {}", record_of(element).nodes,
                         elements_.tags[element], nodes),
             "give the same number for all elements of a shape");
    std::vector<const double*> starts(nodes);
    for (int i = 0; i < nodes; ++i)
      starts[i] = view_.kind == Kind::Nodes
                      ? values_in(record_of(element_nodes_[elements_.starts[element] + i])).data()
                      : &values_in(record_of(element))[i * view_.components];
    return starts;
  }

  /// The mesh may have turned an element over. Positions tell, and show that it is the same element.
  const Symmetry& symmetry_in_file(const TargetElement& target) const {
    constexpr double kTolerance = 1e-6;
    const std::int64_t original = target.original_index;
    const ElementShape shape = target.corners.shape, in_file = elements_.types[original]->shape;
    if (in_file != shape)
      refuse_mesh(fmt::format("its element {} is a {}, not a {}", elements_.tags[original], in_file.name(),
                              shape.name()));
    const Bounds bounds = target.corners.bounds();
    const auto coincide = [&](int k, int image) {
      const Point offset =
          file_.points[element_nodes_[elements_.starts[original] + image]] - target.corners[k];
      for (int axis = 0; axis < mesh_.dimension(); ++axis)
        if (!(std::abs(offset[axis]) <= kTolerance * bounds.extent()[axis] + bounds.round_off()))
          return false;
      return true;
    };
    if (const Symmetry* found = shape.find_symmetry(coincide)) return *found;
    refuse_mesh(fmt::format("its element {} lies elsewhere", elements_.tags[original]));
  }

  const Mesh& mesh_;
  const GmshFile& file_;
  GmshView view_;
  const DataSource& source_;
  const GmshFile::Elements& elements_;
  TagIndex nodes_;
  std::vector<std::int32_t> element_nodes_;
  /// By position of the node or element in the file.
  std::vector<const GmshView::Record*> records_;
  int degree_ = 0;
  std::map<const GmshType*, Placement> placements_;
};

GmshFile parse(std::string_view contents, const std::filesystem::path& path) {
  const Scanner in(contents, path.string());
  if (!in.peek().starts_with('$'))
    throw InputError(in.name(), "this is no MSH file, and views need one",
                     "in Gmsh, export the view as 'Mesh-based (*.msh)'");
  return parse_gmsh(in);
}

View place_view(const Mesh& mesh, std::span<const TargetElement> targets, std::string_view contents,
                const DataSource& source) {
  GmshFile file = parse(contents, source.file);
  GmshView view = find_view(file, source.name, source.step);
  if (!file.points.empty()) return ViewPlacer(mesh, file, std::move(view), source).place(targets);
  if (source.mesh_file.empty())
    throw InputError(file.name, "the file has no mesh to say where its values lie",
                     "save the view with its mesh, or solve on the Gmsh file that it was made for");
  const std::string mesh_contents = read_mesh_file(source.mesh_file);
  GmshFile numbering = parse(mesh_contents, source.mesh_file);
  return ViewPlacer(mesh, numbering, std::move(view), source).place(targets);
}

/// Rank 0 places what it gets from `read` on the elements of all ranks, and sends each its values.
View share_out(const Mesh& mesh, const DataSource& source, const std::function<std::string()>& read) {
  const Communicator& ranks = mesh.communicator();
  std::vector<TargetElement> targets(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    targets[e] = {mesh.original_index(e), corners_of(mesh, e)};
  targets = gather(ranks, std::move(targets));
  View all;
  on_root(ranks, [&] { all = place_view(mesh, targets, read(), source); });

  const int degree = ranks.all_gather(all.degree).front();
  const Shape shape(broadcast(ranks, all.shape.extents));
  const std::int64_t count = count_nodes(mesh, degree) * shape.size();
  return {mesh.blocks(), degree, shape, scatter(ranks, std::move(all.at_lattice), count)};
}

}  // namespace

std::vector<double> View::values(int order) const {
  if (degree == 0) return at_lattice;
  const std::size_t entries = shape.size();
  std::vector<double> result;
  const double* given = at_lattice.data();
  for (const ElementBlock& block : blocks) {
    const Matrix weights =
        lattice_interpolation(block.shape, degree, reference_element(block.shape, order).points);
    std::size_t next = result.size();
    result.resize(next + entries * block.size() * weights.rows);
    for (int e = 0; e < block.size(); ++e, given += weights.columns * entries)
      for (int i = 0; i < weights.rows; ++i, next += entries)
        combine(
            row(weights, i), [&](std::size_t node) { return given + node * entries; },
            std::span(result).subspan(next, entries));
  }
  return result;
}

View parse_view(const Mesh& mesh, std::string_view contents, const DataSource& source) {
  return share_out(mesh, source, [&] { return std::string(contents); });
}

View read_view(const Mesh& mesh, const DataSource& source) {
  return share_out(mesh, source, [&] { return read_mesh_file(source.file); });
}

}  // namespace opflow
