// Rank 0 has HDF5 lay the file out, and each rank then puts its slab of each array in place.
#include <algorithm>
#include <cmath>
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
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history_owner.hpp>

namespace opflow {
namespace {

using namespace checkpoint_format;

/// An array of the file, with this rank's rows of it.
struct Share {
  /// Empty for the root.
  std::string_view group;
  hdf5::ArrayHeader header;
  std::int64_t first_row;
  /// As the file holds them.
  std::variant<std::vector<double>, std::vector<float>> rows;

  FilePiece piece(std::int64_t start_of_array) const {
    return {start_of_array + first_row * header.width() * size_of(header.dtype),
            std::visit([](const auto& values) { return std::as_bytes(std::span(values)); }, rows)};
  }
};

/// All arrays of a state. Making it is collective.
class Shares {
 public:
  Shares(const std::filesystem::path& file, const State& state)
      : file_(file.string()), dg_(state.discretization()), mesh_(dg_.mesh()), map_(mesh_) {
    add_geometry();
    add_fields(state);
    for (const auto& [name, field] : history_to_save(state)) add_history(name, field);
  }

  std::span<const Share> all() const { return shares_; }

 private:
  void add_geometry() {
    const ElementShape shape = mesh_.shape();
    const int order = mesh_.geometric_order();
    add_points(kCorners, shape.vertices(), [&](std::int64_t e, int k) { return mesh_.vertex(e, k); });
    add_matrix(kNodes, reference_element(shape, dg_.order()).points);
    if (order == 1) return;
    const Matrix& points = lattice(shape, order).points;
    add_points(kCurvedNodes, points.rows, [&](std::int64_t e, int k) { return mesh_.curved_nodes(e)[k]; });
    add_matrix(kLattice, points);
  }

  /// `point(element, k)` gives each element's `count` points.
  template <class PointOf>
  void add_points(const char* name, int count, PointOf point) {
    const int dimension = mesh_.dimension();
    std::vector<double> points(mesh_.element_count() * count * dimension);
    for (std::int64_t e = 0; e < mesh_.element_count(); ++e)
      for (int k = 0; k < count; ++k)
        std::copy_n(point(e, k).begin(), dimension, &points[(e * count + k) * dimension]);
    add_by_element({}, {name, DType::Float64, {mesh_.total_element_count(), count, dimension}}, points);
  }

  void add_matrix(const char* name, const Matrix& matrix) {
    add_common({}, {name, DType::Float64, {matrix.rows, matrix.columns}}, matrix.values);
  }

  /// They are read as they are stored, side by side, which takes no kernel.
  void add_fields(const State& state) {
    const std::vector<double> packed = StateAccess::packed(state).values();
    const std::size_t entries = Packing(state).size();
    for (std::size_t first = 0; const auto& [name, shape] : state.fields()) {
      std::vector<double> values;
      values.reserve(packed.size() / entries * shape.size());
      for (std::size_t node = first; node < packed.size(); node += entries)
        std::copy_n(&packed[node], shape.size(), std::back_inserter(values));
      first += shape.size();
      require_finite(name, values);
      add_on_volume(kFields, name, shape, values);
    }
  }

  void add_history(const std::string& name, const Field& field) {
    const Type& type = field.type();
    if (type.domain == Domain::scalar())
      return add_common(kHistory, {name, DType::Float64, {1}}, {field.value()});
    ensure(type.domain == Domain::volume(), "a state holds numbers, and fields on the volume");
    add_on_volume(kHistory, name, *type.shape, field.values());
  }

  void add_on_volume(std::string_view group, const std::string& name, const Shape& shape,
                     const std::vector<double>& values) {
    std::vector<std::int64_t> extents{mesh_.total_element_count(), dg_.nodes_per_element()};
    extents.insert(extents.end(), shape.extents.begin(), shape.extents.end());
    add_by_element(group, {name, dg_.precision(), extents}, values);
  }

  /// No run could continue from such a file, and it might replace the last good one.
  void require_finite(const std::string& name, const std::vector<double>& values) const {
    mesh_.communicator().agree([&] {
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
        throw RunError(file_, "cannot save a NaN or an infinity in the field '" + name + "'",
                       "go back to a copy of the state, or to an earlier checkpoint");
    });
  }

  void add_by_element(std::string_view group, const hdf5::ArrayHeader& header,
                      const std::vector<double>& values) {
    add(group, header, map_.slab().first, map_.to_slab(values, header.width()));
  }

  /// For values that all ranks have.
  void add_common(std::string_view group, const hdf5::ArrayHeader& header, std::vector<double> values) {
    if (mesh_.communicator().rank() != 0) values.clear();
    add(group, header, 0, std::move(values));
  }

  void add(std::string_view group, hdf5::ArrayHeader header, std::int64_t first, std::vector<double> values) {
    header.checksum = hdf5::checksum(header, first, values, mesh_.communicator());
    if (header.dtype == DType::Float32)
      shares_.push_back({group, header, first, std::vector<float>(values.begin(), values.end())});
    else
      shares_.push_back({group, header, first, std::move(values)});
  }

  std::string file_;
  const Discretization& dg_;
  const Mesh& mesh_;
  RowMap map_;
  std::vector<Share> shares_;
};

/// Returns where each array starts.
std::vector<std::int64_t> describe_state(hid_t file, const State& state, std::string_view settings,
                                         std::span<const Share> shares) {
  const Discretization& dg = state.discretization();
  hdf5::set_attribute(file, kVersionName, kVersion);
  hdf5::set_text_attribute(file, kRelease, version());
  hdf5::set_attribute(file, kTime, state.time());
  hdf5::set_attribute(file, kStep, state.step());
  hdf5::set_attribute(file, kOrder, std::int64_t{dg.order()});
  if (const std::int64_t order = dg.mesh().geometric_order(); order > 1)
    hdf5::set_attribute(file, kGeometricOrder, order);

  if (!settings.empty()) hdf5::write_text(file, kSettings, settings);
  const hdf5::Handle fields = hdf5::create_group(file, kFields), history = hdf5::create_group(file, kHistory);
  const std::map<std::string_view, hid_t> groups{{"", file}, {kFields, fields}, {kHistory, history}};
  std::vector<std::int64_t> offsets;
  for (const Share& share : shares)
    offsets.push_back(hdf5::reserve_array(groups.at(share.group), share.header));
  return offsets;
}

hdf5::Outline outline_of(const std::filesystem::path& file, const State& state, std::string_view settings,
                         std::span<const Share> shares, std::vector<std::int64_t>& offsets) try {
  std::size_t room = settings.empty() ? 0 : hdf5::ArrayHeader{kSettings}.room();
  for (const Share& share : shares) room += share.header.room();
  const hdf5::Silence silence;
  return hdf5::outline_file(file, room,
                            [&](hid_t root) { offsets = describe_state(root, state, settings, shares); });
} catch (const hdf5::Failure& failure) {
  throw RunError(file.string(), std::string("cannot make the checkpoint: ") + failure.what(),
                 "check that the computer has free memory");
}

}  // namespace

void write_checkpoint(const std::filesystem::path& file, const State& state) {
  write_checkpoint(file, state, {});
}

void write_checkpoint(const std::filesystem::path& file, const State& state, std::string_view settings) {
  const Communicator& ranks = state.discretization().mesh().communicator();
  const Shares shares(file, state);
  hdf5::Outline outline;
  std::vector<std::int64_t> offsets;
  on_root(ranks, [&] { outline = outline_of(file, state, settings, shares.all(), offsets); });
  offsets = broadcast(ranks, offsets);

  std::vector<FilePiece> pieces;
  for (const Share& share : shares.all()) pieces.push_back(share.piece(offsets[pieces.size()]));
  replace_shared_file(ranks, file, outline.start, outline.size, pieces);
}

}  // namespace opflow
