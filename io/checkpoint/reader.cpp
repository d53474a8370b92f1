#include <opflow/io/checkpoint/reader.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/io/checkpoint/transfer.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using namespace checkpoint_format;
using hdf5::ArrayHeader;
using hdf5::Path;
using Extents = std::vector<std::int64_t>;

constexpr std::string_view kGiveCheckpoint = "give one of the checkpoint-*.h5 files of a run's output folder";

hdf5::Handle open_readable(const fs::path& file) {
  if (is_hdf5(file)) return hdf5::open_file(file);
  std::error_code error;
  if (fs::is_regular_file(file, error) && !std::ifstream(file)) error.assign(errno, std::generic_category());
  const std::string cause = error ? "cannot read the file: " + error.message()
                                  : "this is no checkpoint, or its start is damaged: it is not an HDF5 file";
  throw InputError(file.string(), cause, kGiveCheckpoint);
}

void check_version(hid_t root, const fs::path& file) {
  if (!hdf5::has_attribute(root, kVersionName))
    throw InputError(file.string(), "this HDF5 file is no checkpoint of opflow",
                     std::string(kGiveCheckpoint) + "; data on a grid need lower and upper");
  if (const auto version = hdf5::attribute<std::int64_t>(root, kVersionName); version > kVersion)
    throw InputError(file.string(),
                     fmt::format("the checkpoint has format version {}, and this opflow reads up to {}",
                                 version, kVersion),
                     "use a newer opflow");
}

/// A checkpoint that all ranks have open. Reading is collective. If the file is damaged, or one rank
/// cannot read it, all throw an InputError.
class SavedFile {
 public:
  /// Refuses a file that is no checkpoint, or of a later version.
  SavedFile(fs::path path, Communicator ranks) : path_(std::move(path)), ranks_(std::move(ranks)) {
    reading([&] { check_version(root_.emplace(open_readable(path_)), path_); });
  }

  std::string name() const { return path_.string(); }
  const Communicator& ranks() const { return ranks_; }

  /// Gives what `action(root)` does, which makes no collective call, and blames the file for its Failures.
  template <class Action>
  auto inspect(Action action) const {
    decltype(action(hid_t())) result{};
    reading([&] { result = action(*root_); });
    return result;
  }

  /// The arrays of a group, in the order in which they were saved.
  std::vector<ArrayHeader> arrays(const Path& group) const {
    return inspect([&](hid_t root) {
      const hdf5::Handle parent = hdf5::open_group(root, group);
      std::vector<ArrayHeader> headers;
      for (const std::string& name : hdf5::members(parent))
        headers.push_back(hdf5::read_header(parent, name));
      return headers;
    });
  }

  ArrayHeader header(const Path& group, const std::string& name) const {
    return inspect([&](hid_t root) { return hdf5::read_header(hdf5::open_group(root, group), name); });
  }

  /// Whether the array's last axis has a real and an imaginary part.
  bool has_parts(const Path& group, const ArrayHeader& array) const {
    const bool has = inspect([&](hid_t root) {
      return hdf5::has_attribute(hdf5::open(hdf5::open_group(root, group), array.name), kComplex);
    });
    require(!has || (array.extents.size() > 2 && array.extents.back() == 2), array.name);
    return has;
  }

  /// As arrays(), for a group that may be absent.
  std::vector<ArrayHeader> arrays_if_any(const Path& parent, const char* name) const {
    const bool has =
        inspect([&](hid_t root) { return hdf5::has_member(hdf5::open_group(root, parent), name); });
    return has ? arrays(hdf5::below(parent, name)) : std::vector<ArrayHeader>();
  }

  /// This rank's slab among `sharers`, so all rows for a Communicator().
  std::vector<double> read(const Path& group, const ArrayHeader& array, const Communicator& sharers) const {
    const Slab rows = slab_of(array.extents[0], sharers);
    std::vector<double> values =
        inspect([&](hid_t root) { return hdf5::read_rows(hdf5::open_group(root, group), array, rows); });
    if (hdf5::checksum(array, rows.first, values, sharers) != array.checksum)
      refuse(fmt::format("the values of '{}' do not match their checksum", array.name));
    return values;
  }

  /// Throws on this rank alone.
  void require(bool holds, std::string_view name) const {
    if (!holds) refuse(fmt::format("'{}' does not fit the rest of the file", name));
  }

 private:
  void reading(const std::function<void()>& action) const {
    ranks_.agree([&] {
      const hdf5::Silence silence;
      try {
        action();
      } catch (const hdf5::Failure& failure) {
        refuse(failure.what());
      }
    });
  }

  [[noreturn]] void refuse(std::string_view damage) const {
    throw InputError(name(), fmt::format("the checkpoint is damaged: {}", damage),
                     "use an earlier checkpoint, or copy this one again from its source");
  }

  fs::path path_;
  Communicator ranks_;
  std::optional<hdf5::Handle> root_;
};

template <class T>
T read_attribute(const SavedFile& file, const char* name) {
  return file.inspect([&](hid_t root) { return hdf5::attribute<T>(root, name); });
}

int read_order(const SavedFile& file, const char* name) {
  const auto order = read_attribute<std::int64_t>(file, name);
  file.require(order >= 1 && order <= ReferenceElement::kMaxOrder, name);
  return static_cast<int>(order);
}

std::vector<double> read_coordinates(const SavedFile& file, const Path& group, const char* name,
                                     const Extents& extents, const Communicator& sharers) {
  const ArrayHeader array = file.header(group, name);
  file.require(array.extents == extents, name);
  std::vector<double> values = file.read(group, array, sharers);
  file.ranks().agree(
      [&] { file.require(std::ranges::all_of(values, [](double c) { return std::isfinite(c); }), name); });
  return values;
}

/// Where the file has the elements of one shape.
struct SavedPart {
  Path group;
  ElementShape shape;
  std::int64_t elements;
};

/// In the order of a mesh's blocks.
std::vector<SavedPart> find_parts(const SavedFile& file) {
  const std::vector<Path> groups = file.inspect([](hid_t root) {
    if (!hdf5::has_member(root, kShapes)) return std::vector<Path>(1);
    std::vector<Path> found;
    for (const std::string& name : hdf5::members(hdf5::open(root, kShapes))) found.push_back({kShapes, name});
    return found;
  });
  file.require(!groups.empty(), kShapes);
  std::vector<SavedPart> parts;
  for (const Path& group : groups) {
    const Extents extents = file.header(group, kCorners).extents;
    const auto shape = extents.size() == 3 ? ElementShape::with(extents[2], extents[1]) : std::nullopt;
    file.require(shape.has_value(), kCorners);
    parts.push_back({group, *shape, extents[0]});
  }
  std::ranges::sort(parts, {}, &SavedPart::shape);
  return parts;
}

SavedBlock read_block(const SavedFile& file, const SavedPart& part, int order, int geometric_order) {
  const ElementShape shape = part.shape;
  const auto by_element = [&](const char* name, int points) {
    return read_coordinates(file, part.group, name, {part.elements, points, shape.dimension()}, file.ranks());
  };
  const auto reference_points = [&](const char* name, int degree) {
    Matrix points(shape.nodes(degree), shape.vertices());
    points.values = read_coordinates(file, part.group, name, {points.rows, points.columns}, Communicator());
    return points;
  };
  SavedBlock saved{shape, part.elements, by_element(kCorners, shape.vertices()),
                   reference_points(kNodes, order)};
  if (geometric_order == 1) return saved;
  saved.lattice = reference_points(kLattice, geometric_order);
  saved.curved_nodes = by_element(kCurvedNodes, saved.lattice.rows);
  return saved;
}

SavedGeometry read_geometry(const SavedFile& file, std::span<const SavedPart> parts, int order) {
  SavedGeometry saved{order};
  if (file.inspect([](hid_t root) { return hdf5::has_attribute(root, kGeometricOrder); }))
    saved.geometric_order = read_order(file, kGeometricOrder);
  for (const SavedPart& part : parts)
    saved.blocks.push_back(read_block(file, part, order, saved.geometric_order));
  return saved;
}

bool is_number(const ArrayHeader& array) { return array.extents == Extents{1}; }

/// An element has several nodes.
bool is_uniform(const ArrayHeader& array) {
  return array.extents.size() >= 2 && array.extents[0] == 1 && array.extents[1] == 1;
}

/// That of a group's array, whose first two axes are not the tensor's. A real one gets no dtype.
Type type_of(const SavedFile& file, const Path& group, const ArrayHeader& array,
             DType precision = DType::Float64) {
  Type type(is_uniform(array) ? Domain::scalar() : Domain::volume(),
            Shape(std::vector<int>(array.extents.begin() + 2, array.extents.end())));
  if (!file.has_parts(group, array)) return type;
  type.shape->extents.pop_back();
  type.dtype = complex_of(precision);
  return type;
}

std::string describe(const CheckpointReader::Shapes& fields, const std::set<std::string>& complex_fields) {
  std::vector<std::string> declarations;
  for (const auto& [name, shape] : fields)
    declarations.push_back((shape.rank() == 0 ? name : name + to_string(shape)) +
                           (complex_fields.contains(name) ? ": complex" : ""));
  return quoted_list(declarations);
}

}  // namespace

struct CheckpointReader::Impl {
  Impl(const fs::path& path, const Mesh& mesh)
      : file(path, mesh.communicator()),
        parts(find_parts(file)),
        order(read_order(file, kOrder)),
        transfer(read_geometry(file, parts, order), mesh, file.name()) {
    for (const auto& [name, type] : types_on_volume(kFields)) {
      fields.emplace_back(name, *type.shape);
      if (type.dtype) complex_fields.insert(name);
    }
    file.require(!fields.empty(), kFields);
  }

  Shape shape_of(const ArrayHeader& array, const SavedPart& part) const {
    const Extents& extents = array.extents;
    file.require(extents.size() >= 2 && extents[0] == part.elements && extents[1] == part.shape.nodes(order),
                 array.name);
    return Shape(std::vector<int>(extents.begin() + 2, extents.end()));
  }

  std::vector<std::pair<std::string, Type>> types_on_volume(const char* group) const {
    std::vector<std::pair<std::string, Type>> types;
    for (const ArrayHeader& array : file.arrays_if_any(parts[0].group, group)) {
      if (std::string_view(group) == kAverages && is_uniform(array)) continue;
      shape_of(array, parts[0]);
      types.emplace_back(array.name, type_of(file, hdf5::below(parts[0].group, group), array));
    }
    return types;
  }

  Field read(const char* group, const std::string& name, const Discretization& dg) const {
    std::optional<Shape> shape;
    std::vector<std::vector<double>> slabs;
    for (const SavedPart& part : parts) {
      const ArrayHeader array = file.header(hdf5::below(part.group, group), name);
      if (!shape) shape = shape_of(array, part);
      file.require(shape == shape_of(array, part), name);
      slabs.push_back(file.read(hdf5::below(part.group, group), array, file.ranks()));
    }
    const Path first = hdf5::below(parts[0].group, group);
    return dg.field(transfer(slabs, shape->size(), dg.order()),
                    type_of(file, first, file.header(first, name), dg.precision()));
  }

  /// Null if there are none.
  std::shared_ptr<const TimeAverages> averages(const Discretization& dg) const {
    const auto value = [&](const char* group, const std::string& name) {
      for (const ArrayHeader& array : file.arrays_if_any({}, group))
        if (array.name == name && is_uniform(array))
          return dg.field(file.read({group}, array, Communicator()),
                          type_of(file, {group}, array, dg.precision()));
      return read(group, name, dg);
    };
    std::vector<RunningMean> means;
    for (const ArrayHeader& array : file.arrays_if_any({}, kAverageSpans)) {
      file.require(array.extents == Extents{3}, array.name);
      const std::vector<double> span = file.read({kAverageSpans}, array, Communicator());
      means.push_back({array.name, value(kAverages, array.name), value(kLastSamples, array.name), span[2],
                       span[0], span[1]});
    }
    return means.empty() ? nullptr : std::make_shared<const TimeAverages>(std::move(means));
  }

  Fields history(const Discretization& dg) const {
    Fields all;
    for (const ArrayHeader& array : file.arrays({kHistory}))
      if (is_number(array)) all.emplace(array.name, file.read({kHistory}, array, Communicator())[0]);
    for (const ArrayHeader& array : file.arrays(hdf5::below(parts[0].group, kHistory)))
      if (!is_number(array)) all.emplace(array.name, read(kHistory, array.name, dg));
    return all;
  }

  SavedFile file;
  std::vector<SavedPart> parts;
  int order;
  Transfer transfer;
  Shapes fields;
  std::set<std::string> complex_fields;
};

CheckpointReader::CheckpointReader(const fs::path& file, const Mesh& mesh)
    : impl_(std::make_shared<const Impl>(file, mesh)) {}

const CheckpointReader::Shapes& CheckpointReader::fields() const { return impl_->fields; }

const std::set<std::string>& CheckpointReader::complex_fields() const { return impl_->complex_fields; }

std::vector<std::pair<std::string, Type>> CheckpointReader::types() const {
  auto all = impl_->types_on_volume(kFields);
  std::ranges::move(impl_->types_on_volume(kAverages), std::back_inserter(all));
  return all;
}

Field CheckpointReader::field(const std::string& name, const Discretization& dg) const {
  const bool is_field = std::ranges::count(fields(), name, &Shapes::value_type::first) > 0;
  return impl_->read(is_field ? kFields : kAverages, name, dg);
}

State CheckpointReader::state(const Shapes& fields, const std::set<std::string>& complex_fields,
                              const Discretization& dg) const {
  const SavedFile& file = impl_->file;
  if (!std::ranges::is_permutation(fields, impl_->fields) || complex_fields != impl_->complex_fields)
    throw InputError(
        file.name(),
        fmt::format("the checkpoint has the fields {}, but this run has {}",
                    describe(impl_->fields, impl_->complex_fields), describe(fields, complex_fields)),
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
  if (dg.order() == impl_->order && fields == impl_->fields) StateAccess::history(state) = impl_->history(dg);
  StateAccess::averages(state) = impl_->averages(dg);
  return state;
}

bool is_hdf5(const fs::path& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  return first_bytes(file, kSignature.size()) == kSignature;
}

std::string read_settings(const fs::path& file, const Communicator& ranks) {
  return SavedFile(file, ranks).inspect([](hid_t root) { return hdf5::read_text(root, kSettings); });
}

State read_checkpoint(const fs::path& file, const Discretization& dg) {
  const CheckpointReader reader(file, dg.mesh());
  return reader.state(reader.fields(), reader.complex_fields(), dg);
}

State read_checkpoint(const fs::path& file, const State& like) {
  const Discretization& dg = like.discretization();
  State state = CheckpointReader(file, dg.mesh()).state(like.fields(), like.complex_fields(), dg);
  const TimeAverages* wanted = StateAccess::averages(like);
  std::shared_ptr<const TimeAverages>& averages = StateAccess::averages(state);
  averages = wanted ? wanted->continuing(averages.get(), dg) : nullptr;
  return state;
}

}  // namespace opflow
