#include <opflow/io/checkpoint/reader.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/saved_file.hpp>
#include <opflow/io/checkpoint/transfer.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using namespace checkpoint_format;
using hdf5::ArrayHeader;
using Extents = std::vector<std::int64_t>;

template <class T>
T read_attribute(const SavedFile& file, const char* name) {
  return file.inspect([&](hid_t root) { return hdf5::attribute<T>(root, name); });
}

int read_order(const SavedFile& file, const char* name) {
  const auto order = read_attribute<std::int64_t>(file, name);
  file.require(order >= 1 && order <= ReferenceElement::kMaxOrder, name);
  return static_cast<int>(order);
}

ArrayHeader header_of(const SavedFile& file, const char* name) {
  return file.inspect([&](hid_t root) { return hdf5::read_header(root, name); });
}

std::vector<double> read_coordinates(const SavedFile& file, const char* name, const Extents& extents,
                                     decltype(&SavedFile::read_slab) read = &SavedFile::read_slab) {
  const ArrayHeader array = header_of(file, name);
  file.require(array.extents == extents, name);
  std::vector<double> values = (file.*read)(nullptr, array);
  file.ranks().agree(
      [&] { file.require(std::ranges::all_of(values, [](double c) { return std::isfinite(c); }), name); });
  return values;
}

Matrix read_points(const SavedFile& file, const char* name, ElementShape shape, int order) {
  Matrix points(shape.nodes(order), shape.vertices());
  points.values = read_coordinates(file, name, {points.rows, points.columns}, &SavedFile::read_whole);
  return points;
}

SavedGeometry read_geometry(const SavedFile& file) {
  const Extents extents = header_of(file, kCorners).extents;
  const auto shape = extents.size() == 3 ? ElementShape::with(extents[2], extents[1]) : std::nullopt;
  file.require(shape.has_value(), kCorners);

  SavedGeometry saved{*shape, read_order(file, kOrder), extents[0]};
  saved.corners = read_coordinates(file, kCorners, extents);
  saved.nodes = read_points(file, kNodes, *shape, saved.order);
  if (!file.inspect([](hid_t root) { return hdf5::has_attribute(root, kGeometricOrder); })) return saved;

  saved.geometric_order = read_order(file, kGeometricOrder);
  saved.lattice = read_points(file, kLattice, *shape, saved.geometric_order);
  saved.curved_nodes = read_coordinates(file, kCurvedNodes, {extents[0], saved.lattice.rows, extents[2]});
  return saved;
}

std::string describe(const CheckpointReader::Shapes& fields) {
  std::vector<std::string> declarations;
  for (const auto& [name, shape] : fields)
    declarations.push_back(shape.rank() == 0 ? name : name + to_string(shape));
  return quoted_list(declarations);
}

}  // namespace

struct CheckpointReader::Impl {
  Impl(const fs::path& path, const Mesh& mesh)
      : file(path, mesh.communicator()),
        transfer(read_geometry(file), mesh, file.name()),
        order(read_order(file, kOrder)),
        places{mesh.total_element_count(), mesh.shape().nodes(order)} {
    for (const ArrayHeader& array : file.arrays(kFields)) {
      fields.emplace_back(array.name, shape_of(array));
      arrays.emplace(array.name, array);
    }
    file.require(!fields.empty(), kFields);
  }

  Shape shape_of(const ArrayHeader& array) const {
    const Extents& extents = array.extents;
    file.require(extents.size() >= 2 && std::ranges::equal(std::span(extents).first(2), places), array.name);
    return Shape(std::vector<int>(extents.begin() + 2, extents.end()));
  }

  Field read(const char* group, const ArrayHeader& array, const Discretization& dg) const {
    if (array.extents == Extents{1}) return file.read_whole(group, array)[0];
    const Shape shape = shape_of(array);
    return dg.field(transfer(file.read_slab(group, array), shape.size(), dg.order()), shape);
  }

  SavedFile file;
  Transfer transfer;
  int order;
  /// The first extents of each field: elements and nodes.
  Extents places;
  Shapes fields;
  std::map<std::string, ArrayHeader> arrays;
};

CheckpointReader::CheckpointReader(const fs::path& file, const Mesh& mesh)
    : impl_(std::make_shared<const Impl>(file, mesh)) {}

const CheckpointReader::Shapes& CheckpointReader::fields() const { return impl_->fields; }

Field CheckpointReader::field(const std::string& name, const Discretization& dg) const {
  return impl_->read(kFields, impl_->arrays.at(name), dg);
}

State CheckpointReader::state(const Shapes& fields, const Discretization& dg) const {
  const SavedFile& file = impl_->file;
  if (!std::ranges::is_permutation(fields, impl_->fields))
    throw InputError(
        file.name(),
        fmt::format("the checkpoint has the fields {}, but this run has {}", describe(impl_->fields),
                    describe(fields)),
        "continue the case that wrote it; another case can take its fields as data, for initial values");
  const auto time = read_attribute<double>(file, kTime);
  const auto step = read_attribute<std::int64_t>(file, kStep);
  file.require(std::isfinite(time), kTime);
  file.require(step >= 0, kStep);
  NamedExprs initial;
  Fields values;
  for (const auto& [name, shape] : fields) {
    initial.emplace_back(name, input(name));
    values.emplace(name, field(name, dg));
  }
  State state(dg, initial, values, time);
  StateAccess::set_step(state, step);
  // The history holds rates of the saved discretization, packed in the saved order of fields.
  if (dg.order() == impl_->order && fields == impl_->fields)
    for (const ArrayHeader& array : file.arrays(kHistory))
      StateAccess::history(state).emplace(array.name, impl_->read(kHistory, array, dg));
  return state;
}

std::string read_settings(const fs::path& file, const Communicator& ranks) {
  return SavedFile(file, ranks).inspect([](hid_t root) { return hdf5::read_text(root, kSettings); });
}

State read_checkpoint(const fs::path& file, const Discretization& dg) {
  const CheckpointReader reader(file, dg.mesh());
  return reader.state(reader.fields(), dg);
}

State read_checkpoint(const fs::path& file, const State& like) {
  const Discretization& dg = like.discretization();
  return CheckpointReader(file, dg.mesh()).state(like.fields(), dg);
}

}  // namespace opflow
