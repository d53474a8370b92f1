#include <opflow/io/checkpoint/reader.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/io/checkpoint/transfer.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using namespace checkpoint_format;
using hdf5::Array;
using Extents = std::vector<std::int64_t>;

constexpr std::string_view kGiveCheckpoint = "give one of the checkpoint-*.h5 files of a run's output folder";

/// Runs `action`, and blames the file for what HDF5 objects to.
template <class Action>
auto reading(const fs::path& file, Action action) try {
  const hdf5::Silence silence;
  return action();
} catch (const hdf5::Failure& failure) {
  throw InputError(complaint(file.string(), std::string("the checkpoint is damaged: ") + failure.what(),
                             "use an earlier checkpoint, or copy this one again from its source"));
}

void require(bool holds, std::string_view name) {
  if (!holds) throw hdf5::Failure(fmt::format("'{}' does not fit the rest of the file", name));
}

hdf5::Handle open_readable(const fs::path& file) {
  if (is_hdf5(file)) return hdf5::open_file(file);
  std::error_code error;
  if (fs::is_regular_file(file, error) && !std::ifstream(file)) error.assign(errno, std::generic_category());
  const std::string cause = error ? "cannot read the file: " + error.message()
                                  : "this is no checkpoint, or its start is damaged: it is not an HDF5 file";
  throw InputError(complaint(file.string(), cause, kGiveCheckpoint));
}

void check_version(hid_t root, const fs::path& file) {
  if (!hdf5::has_attribute(root, kVersionName))
    throw InputError(complaint(file.string(), "this HDF5 file is no checkpoint of opflow", kGiveCheckpoint));
  if (const auto version = hdf5::attribute<std::int64_t>(root, kVersionName); version > kVersion)
    throw InputError(
        complaint(file.string(),
                  fmt::format("the checkpoint has format version {}, and this opflow reads up to {}", version,
                              kVersion),
                  "use a newer opflow"));
}

int read_order(hid_t root, const char* name) {
  const auto order = hdf5::attribute<std::int64_t>(root, name);
  require(order >= 1 && order <= ReferenceElement::kMaxOrder, name);
  return static_cast<int>(order);
}

std::vector<double> read_coordinates(hid_t root, const char* name, const Extents& extents) {
  const Array array(root, name);
  require(array.extents() == extents, name);
  std::vector<double> values = array.read();
  require(std::ranges::all_of(values, [](double c) { return std::isfinite(c); }), name);
  return values;
}

Matrix read_barycentric(hid_t root, const char* name, int dimension, int order) {
  Matrix points(lattice_size(dimension, order), dimension + 1);
  points.values = read_coordinates(root, name, {points.rows, points.columns});
  return points;
}

SavedGeometry read_geometry(hid_t root, const fs::path& file) {
  check_version(root, file);
  const Extents extents = Array(root, kCorners).extents();
  require(extents.back() <= 3, kCorners);
  const std::int64_t elements = extents.front();
  const int dimension = static_cast<int>(extents.back());

  SavedGeometry saved{dimension, read_order(root, kOrder)};
  saved.corners = read_coordinates(root, kCorners, {elements, dimension + 1, dimension});
  saved.nodes = read_barycentric(root, kNodes, dimension, saved.order);
  if (!hdf5::has_attribute(root, kGeometricOrder)) return saved;

  saved.geometric_order = read_order(root, kGeometricOrder);
  saved.lattice = read_barycentric(root, kLattice, dimension, saved.geometric_order);
  saved.curved_nodes = read_coordinates(root, kCurvedNodes, {elements, saved.lattice.rows, dimension});
  return saved;
}

std::string describe(const CheckpointReader::Shapes& fields) {
  std::vector<std::string> declarations;
  for (const auto& [name, shape] : fields)
    declarations.push_back(shape.rank() == 0 ? name : name + to_string(shape));
  return quoted_list(declarations);
}

}  // namespace

bool is_hdf5(const fs::path& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  std::string start(kSignature.size(), '\0');
  std::error_code unreadable;
  if (fs::is_regular_file(file, unreadable)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start == kSignature;
}

struct CheckpointReader::Impl {
  Impl(fs::path path, const Mesh& mesh)
      : file(std::move(path)),
        root(open_readable(file)),
        transfer(read_geometry(root, file), mesh, file.string()),
        order(read_order(root, kOrder)),
        places{mesh.element_count(), lattice_size(mesh.dimension(), order)} {
    const hdf5::Handle group = hdf5::open(root, kFields);
    for (const std::string& name : hdf5::members(group))
      fields.emplace_back(name, shape_of(Array(group, name), name));
    require(!fields.empty(), kFields);
  }

  Shape shape_of(const Array& array, const std::string& name) const {
    const Extents& extents = array.extents();
    require(extents.size() >= 2 && std::ranges::equal(std::span(extents).first(2), places), name);
    return Shape(std::vector<int>(extents.begin() + 2, extents.end()));
  }

  Field read(const char* group, const std::string& name, const Discretization& dg) const {
    const Array array(hdf5::open(root, group), name);
    if (array.extents() == Extents{1}) return array.read()[0];
    const Shape shape = shape_of(array, name);
    return dg.field(transfer(array.read(), dg.order()), shape);
  }

  fs::path file;
  hdf5::Handle root;
  Transfer transfer;
  int order;
  /// The first extents of each field: elements and nodes.
  Extents places;
  Shapes fields;
};

CheckpointReader::CheckpointReader(const fs::path& file, const Mesh& mesh)
    : impl_(reading(file, [&] { return std::make_shared<const Impl>(file, mesh); })) {}

const CheckpointReader::Shapes& CheckpointReader::fields() const { return impl_->fields; }

Field CheckpointReader::field(const std::string& name, const Discretization& dg) const {
  return reading(impl_->file, [&] { return impl_->read(kFields, name, dg); });
}

State CheckpointReader::state(const Shapes& fields, const Discretization& dg) const {
  if (!std::ranges::is_permutation(fields, impl_->fields))
    throw InputError(complaint(
        impl_->file.string(),
        fmt::format("the checkpoint has the fields {}, but this run has {}", describe(impl_->fields),
                    describe(fields)),
        "continue the case that wrote it; another case can take its fields as data, for initial values"));
  return reading(impl_->file, [&] {
    const auto time = hdf5::attribute<double>(impl_->root, kTime);
    const auto step = hdf5::attribute<std::int64_t>(impl_->root, kStep);
    require(std::isfinite(time), kTime);
    require(step >= 0, kStep);
    NamedExprs initial;
    Fields values;
    for (const auto& [name, shape] : fields) {
      initial.emplace_back(name, input(name));
      values.emplace(name, impl_->read(kFields, name, dg));
    }
    State state(dg, initial, values, time);
    StateAccess::set_step(state, step);
    // The history holds rates of the saved discretization, packed in the saved order of fields.
    if (dg.order() == impl_->order && fields == impl_->fields)
      for (const std::string& name : hdf5::members(hdf5::open(impl_->root, kHistory)))
        StateAccess::history(state).emplace(name, impl_->read(kHistory, name, dg));
    return state;
  });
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
