// Rank 0 has HDF5 lay the file out, and each rank then puts its slab of each array in place.
#include <opflow/io/checkpoint/writer.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <variant>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/base/version.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history_owner.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

using namespace checkpoint_format;

/// An array of the file, with this rank's rows of it.
struct Share {
  hdf5::Path group;
  hdf5::ArrayHeader header;
  std::int64_t first_row;
  /// As the file holds them.
  std::variant<std::vector<double>, std::vector<float>> rows;
  bool is_complex = false;

  FilePiece piece(std::int64_t start_of_array) const {
    return {start_of_array + first_row * header.width() * size_of(header.dtype),
            std::visit([](const auto& values) { return std::as_bytes(std::span(values)); }, rows)};
  }
};

/// All arrays of a state. Making it is collective.
class Shares {
 public:
  Shares(const std::filesystem::path& file, const Snapshot& snapshot, const Communicator& ranks)
      : file_(file.string()), dg_(snapshot.state.discretization()), mesh_(dg_.mesh()), ranks_(ranks) {
    for (const std::vector<std::int64_t>& rows : rows_in_file(mesh_, ranks_)) {
      const ElementBlock& block = mesh_.blocks()[parts_.size()];
      const hdf5::Path group =
          mesh_.blocks().size() == 1 ? hdf5::Path() : hdf5::Path{kShapes, std::string(block.shape.plural())};
      parts_.push_back({block, group, RowMap(ranks_, block.total, rows)});
      add_geometry(parts_.back());
    }
    add_fields(snapshot.state);
    for (const auto& [name, field] : snapshot.history) add_history(name, field);
    if (const TimeAverages* averages = StateAccess::averages(snapshot.state))
      for (const RunningMean& running : averages->means()) add_average(running);
  }

  std::span<const Share> all() const { return shares_; }

  /// All but the root, the empty ones too. Each comes after its parent.
  std::set<hdf5::Path> groups() const {
    std::set<hdf5::Path> groups{hdf5::Path{kHistory}};
    for (const Part& part : parts_) {
      groups.insert({hdf5::below(part.group, kFields), hdf5::below(part.group, kHistory)});
      if (!part.group.empty()) groups.insert({hdf5::Path{kShapes}, part.group});
    }
    for (const Share& share : shares_)
      if (!share.group.empty()) groups.insert(share.group);
    return groups;
  }

 private:
  /// The elements of one shape.
  struct Part {
    const ElementBlock& block;
    hdf5::Path group;
    RowMap map;
  };

  void add_geometry(const Part& part) {
    const ElementShape shape = part.block.shape;
    const int order = mesh_.geometric_order();
    add_points(part, kCorners, shape.vertices(), [&](std::int64_t e, int k) { return mesh_.vertex(e, k); });
    add_matrix(part, kNodes, element_of(mesh_, shape, dg_.order()).points);
    if (order == 1) return;
    const Matrix& points = lattice(shape, order).points;
    add_points(part, kCurvedNodes, points.rows,
               [&](std::int64_t e, int k) { return mesh_.curved_nodes(e)[k]; });
    add_matrix(part, kLattice, points);
  }

  /// `point(element, k)` gives each element's `count` points.
  template <class PointOf>
  void add_points(const Part& part, const char* name, int count, PointOf point) {
    const int dimension = mesh_.dimension();
    std::vector<double> points(std::int64_t{part.block.size()} * count * dimension);
    double* next = points.data();
    for (std::int64_t e = part.block.first; e < part.block.end; ++e)
      for (int k = 0; k < count; ++k) next = std::copy_n(point(e, k).begin(), dimension, next);
    add_by_element(part, part.group, {name, DType::Float64, {part.block.total, count, dimension}}, points);
  }

  void add_matrix(const Part& part, const char* name, const Matrix& matrix) {
    add_common(part.group, {name, DType::Float64, {matrix.rows, matrix.columns}}, matrix.values);
  }

  /// They are read as they are stored, side by side, which takes no kernel.
  void add_fields(const State& state) {
    const std::vector<double> packed = StateAccess::packed(state).values();
    const Packing packing(state);
    const std::size_t entries = packing.size();
    for (std::size_t first = 0; const auto& [name, shape] : packing.fields()) {
      std::vector<double> values;
      values.reserve(packed.size() / entries * shape.size());
      for (std::size_t node = first; node < packed.size(); node += entries)
        std::copy_n(&packed[node], shape.size(), std::back_inserter(values));
      first += shape.size();
      require_finite(name, values);
      add_on_volume(kFields, name, shape, values, packing.split_fields().contains(name));
    }
  }

  void add_history(const std::string& name, const Field& field) {
    const Type& type = field.type();
    if (type.domain == Domain::scalar())
      return add_common({kHistory}, {name, DType::Float64, {1}}, {field.value()});
    ensure(type.domain == Domain::volume(), "a state holds numbers, and fields on the volume");
    add_on_volume(kHistory, name, *type.shape, field.values());
  }

  void add_average(const RunningMean& running) {
    add_common({kAverageSpans}, {running.name, DType::Float64, {3}},
               {running.from, running.to, running.mark});
    const Type& type = running.mean.type();
    const bool has_parts = is_complex(*type.dtype);
    const Shape shape = has_parts ? with_parts(*type.shape) : *type.shape;
    for (const auto& [group, field] :
         {std::pair(kAverages, running.mean), std::pair(kLastSamples, running.last_sample)}) {
      if (type.domain == Domain::volume()) {
        add_on_volume(group, running.name, shape, field.values(), has_parts);
        continue;
      }
      hdf5::ArrayHeader header{running.name, dg_.precision(), {1, 1}};
      header.extents.insert(header.extents.end(), shape.extents.begin(), shape.extents.end());
      add_common({group}, header, field.values());
      shares_.back().is_complex = has_parts;
    }
  }

  void add_on_volume(const char* group, const std::string& name, const Shape& shape,
                     std::span<const double> values, bool has_parts = false) {
    for (const Part& part : parts_) {
      hdf5::ArrayHeader header{
          name, dg_.precision(), {part.block.total, part.block.shape.nodes(dg_.order())}};
      header.extents.insert(header.extents.end(), shape.extents.begin(), shape.extents.end());
      const std::size_t count = part.block.size() * header.width();
      add_by_element(part, hdf5::below(part.group, group), header, values.first(count));
      shares_.back().is_complex = has_parts;
      values = values.subspan(count);
    }
  }

  /// No run could continue from such a file, and it might replace the last good one.
  void require_finite(const std::string& name, const std::vector<double>& values) const {
    ranks_.agree([&] {
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
        throw RunError(file_, "cannot save a NaN or an infinity in the field '" + name + "'",
                       "go back to a copy of the state, or to an earlier checkpoint");
    });
  }

  void add_by_element(const Part& part, const hdf5::Path& group, const hdf5::ArrayHeader& header,
                      std::span<const double> values) {
    add(group, header, part.map.slab().first, part.map.to_slab(values, header.width()));
  }

  /// For values that all ranks have.
  void add_common(const hdf5::Path& group, const hdf5::ArrayHeader& header, std::vector<double> values) {
    if (ranks_.rank() != 0) values.clear();
    add(group, header, 0, std::move(values));
  }

  void add(const hdf5::Path& group, hdf5::ArrayHeader header, std::int64_t first,
           std::vector<double> values) {
    header.checksum = hdf5::checksum(header, first, values, ranks_);
    if (header.dtype == DType::Float32)
      shares_.push_back({group, header, first, std::vector<float>(values.begin(), values.end())});
    else
      shares_.push_back({group, header, first, std::move(values)});
  }

  std::string file_;
  const Discretization& dg_;
  const Mesh& mesh_;
  const Communicator& ranks_;

  std::vector<Part> parts_;
  std::vector<Share> shares_;
};

std::int64_t version_for(const State& state) {
  if (!state.complex_fields().empty()) return kVersion;
  const auto is_old = [](const ElementBlock& block) { return block.shape.is_always_affine(); };
  return std::ranges::all_of(state.discretization().mesh().blocks(), is_old) ? kFirstVersion
                                                                             : kVersionOfShapes;
}

/// Returns where each array starts.
std::vector<std::int64_t> describe_state(hid_t file, const State& state, std::string_view settings,
                                         const Shares& shares) {
  const Discretization& dg = state.discretization();
  hdf5::set_attribute(file, kVersionName, version_for(state));
  hdf5::set_text_attribute(file, kRelease, version());
  hdf5::set_attribute(file, kTime, state.time());
  hdf5::set_attribute(file, kStep, state.step());
  hdf5::set_attribute(file, kOrder, std::int64_t{dg.order()});
  if (const std::int64_t order = dg.mesh().geometric_order(); order > 1)
    hdf5::set_attribute(file, kGeometricOrder, order);

  if (!settings.empty()) hdf5::write_text(file, kSettings, settings);
  for (const hdf5::Path& group : shares.groups())
    hdf5::create_group(hdf5::open_group(file, hdf5::Path(group.begin(), group.end() - 1)), group.back());
  std::vector<std::int64_t> offsets;
  for (const Share& share : shares.all()) {
    const hdf5::Handle group = hdf5::open_group(file, share.group);
    offsets.push_back(hdf5::reserve_array(group, share.header));
    if (share.is_complex)
      hdf5::set_attribute(hdf5::open(group, share.header.name), kComplex, std::int64_t{1});
  }
  return offsets;
}

hdf5::Outline outline_of(const std::filesystem::path& file, const State& state, std::string_view settings,
                         const Shares& shares, std::vector<std::int64_t>& offsets) try {
  std::size_t room = settings.empty() ? 0 : hdf5::ArrayHeader{kSettings}.room();
  for (const Share& share : shares.all()) room += share.header.room() * (share.is_complex ? 2 : 1);
  for (const hdf5::Path& group : shares.groups()) room += hdf5::ArrayHeader{group.back()}.room();
  const hdf5::Silence silence;
  return hdf5::outline_file(file, room,
                            [&](hid_t root) { offsets = describe_state(root, state, settings, shares); });
} catch (const hdf5::Failure& failure) {
  throw RunError(file.string(), std::string("cannot make the checkpoint: ") + failure.what(),
                 "check that the computer has free memory");
}

}  // namespace

Snapshot::Snapshot(const State& saved) : state(saved), history(history_to_save(saved)) {}

void write_checkpoint(const std::filesystem::path& file, const State& state) {
  write_snapshot(file, Snapshot(state), {}, state.discretization().mesh().communicator());
}

void write_snapshot(const std::filesystem::path& file, const Snapshot& snapshot, std::string_view settings,
                    const Communicator& ranks) {
  const Shares shares(file, snapshot, ranks);
  hdf5::Outline outline;
  std::vector<std::int64_t> offsets;
  on_root(ranks, [&] { outline = outline_of(file, snapshot.state, settings, shares, offsets); });
  offsets = broadcast(ranks, offsets);

  std::vector<FilePiece> pieces;
  for (const Share& share : shares.all()) pieces.push_back(share.piece(offsets[pieces.size()]));
  replace_shared_file(ranks, file, outline.start, outline.size, pieces);
}

}  // namespace opflow
