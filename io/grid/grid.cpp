#include <opflow/io/grid/grid.hpp>

#include <fstream>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/grid/stored_array.hpp>

namespace opflow {
namespace {

using points::Bounds;

constexpr std::string_view kCoordinates = "xyz";

StoredArray read_array(const DataSource& source) {
  std::string start(kNpySignature.size(), ' ');
  if (!std::filesystem::is_regular_file(source.file) ||
      !std::ifstream(source.file, std::ios::binary).read(start.data(), std::ssize(start)))
    start = read_file(source.file);  // It tells why a file cannot be read.
  return start.starts_with(kNpySignature) ? read_npy(source.file) : read_dataset(source.file, source.name);
}

/// A file's array, laid out in space.
class PlacedArray {
 public:
  PlacedArray(const DataSource& source, int dimension)
      : source_(source), dimension_(dimension), array_(read_array(source)), strides_(array_.extents.size()) {
    check_corners();
    check_extents();
    std::int64_t stride = 1;
    for (std::size_t i = 0; i < strides_.size(); ++i) {
      const std::size_t index = array_.has_fortran_order ? i : strides_.size() - 1 - i;
      strides_[index] = std::exchange(stride, stride * array_.extents[index]);
    }
    read_axes();
    if (source.axes.empty()) warn_of_likelier_axes();
  }

  std::vector<int> sample_extents() const {
    return {array_.extents.begin() + dimension_, array_.extents.end()};
  }

  void require_to_cover(const Bounds& mesh) const {
    constexpr double kSlack = 1e-6;  // Of the mesh's size, for corners that were rounded.
    for (int axis = 0; axis < dimension_; ++axis) {
      const double slack = kSlack * mesh.extent()[axis] + mesh.round_off();
      if (mesh.lower[axis] >= source_.lower[axis] - slack && mesh.upper[axis] <= source_.upper[axis] + slack)
        continue;
      refuse(fmt::format("the mesh sticks out of the grid: its {} goes from {:.9g} to {:.9g}, and the grid's "
                         "from {:.9g} to {:.9g}",
                         kCoordinates[axis], mesh.lower[axis], mesh.upper[axis], source_.lower[axis],
                         source_.upper[axis]),
             "give lower and upper in the mesh's coordinates and units, or pad the array");
    }
  }

  GridWindow window_around(const Bounds& part) const {
    GridWindow window{
        .lower = {}, .spacing = {HUGE_VAL, HUGE_VAL, HUGE_VAL}, .first = {}, .counts = {1, 1, 1}};
    if (part.lower[0] > part.upper[0]) return window;
    for (int axis = 0; axis < dimension_; ++axis) {
      window.lower[axis] = source_.lower[axis];
      window.spacing[axis] = spacing(axis, indices_[axis]);
      const auto sample = [&](double coordinate, double beyond) {
        const double below = std::floor((coordinate - window.lower[axis]) / window.spacing[axis]);
        return static_cast<std::int64_t>(std::clamp(below + beyond, 0.0, intervals(indices_[axis])));
      };
      window.first[axis] = sample(part.lower[axis], -1);
      window.counts[axis] = sample(part.upper[axis], 2) + 1 - window.first[axis];
    }
    return window;
  }

  std::vector<double> values_in(const GridWindow& window) const {
    std::vector<std::int64_t> entries{0};
    for (std::size_t index = dimension_; index < strides_.size(); ++index)
      for (const std::int64_t outer : std::exchange(entries, {}))
        for (int i = 0; i < dimension_; ++i) entries.push_back(outer + i * strides_[index]);
    const auto offset = [&](int axis, std::int64_t in_window) -> std::int64_t {
      if (axis >= dimension_) return 0;
      const std::int64_t i = window.first[axis] + in_window, last = array_.extents[indices_[axis]] - 1;
      return (is_reversed_[axis] ? last - i : i) * strides_[indices_[axis]];
    };
    std::vector<double> values;
    values.reserve(window.counts[0] * window.counts[1] * window.counts[2] * entries.size());
    for (std::int64_t i = 0; i < window.counts[0]; ++i)
      for (std::int64_t j = 0; j < window.counts[1]; ++j)
        for (std::int64_t k = 0; k < window.counts[2]; ++k)
          for (const std::int64_t entry : entries)
            values.push_back(array_.values[offset(0, i) + offset(1, j) + offset(2, k) + entry]);
    return values;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const {
    throw InputError(source_.file.string(), cause, fix);
  }

  double intervals(int index) const { return static_cast<double>(array_.extents[index] - 1); }
  /// If that index of the array runs along that axis.
  double spacing(int axis, int index) const {
    return intervals(index) > 0 ? (source_.upper[axis] - source_.lower[axis]) / intervals(index) : HUGE_VAL;
  }

  void check_corners() const {
    if (std::ssize(source_.lower) != dimension_ || std::ssize(source_.upper) != dimension_)
      refuse(fmt::format("a grid on this mesh needs lower and upper, with {} coordinates each", dimension_),
             "give the places of the outermost samples");
    for (int axis = 0; axis < dimension_; ++axis)
      if (const double size = source_.upper[axis] - source_.lower[axis]; !(size > 0 && std::isfinite(size)))
        refuse(fmt::format("the grid's lower {} is not below its upper one", kCoordinates[axis]),
               fmt::format(R"(for an index that runs from upper to lower, write "-{}" among the axes)",
                           kCoordinates[axis]));
  }

  void check_extents() const {
    const int entry_axes = static_cast<int>(array_.extents.size()) - dimension_;
    if (array_.values.empty() || entry_axes < 0 || entry_axes > (dimension_ == 1 ? 0 : 2) ||
        sample_extents() != std::vector(entry_axes, dimension_))
      refuse(fmt::format("an array of shape ({}) is no grid in {}-D", fmt::join(array_.extents, ", "),
                         dimension_),
             "give it an index for each coordinate; the entries of a vector or a matrix come after those");
  }

  void read_axes() {
    std::iota(indices_.begin(), indices_.end(), 0);
    if (source_.axes.empty()) return;
    for (int axis = 0; axis < dimension_; ++axis) {
      const std::string name(1, kCoordinates[axis]);
      const auto found = std::ranges::find_if(
          source_.axes, [&](const std::string& given) { return given == name || given == "-" + name; });
      if (found == source_.axes.end() || std::ssize(source_.axes) != dimension_)
        refuse(
            fmt::format("the axes must name each of {} once",
                        fmt::join(kCoordinates.substr(0, dimension_), ", ")),
            R"(list them in the order of the array's indices; a picture with its top row first has ["-y", "x"])");
      indices_[axis] = static_cast<int>(found - source_.axes.begin());
      is_reversed_[axis] = *found != name;
    }
  }

  /// The logarithm of the ratio of the longest side of a cell to the shortest.
  double stretch(const std::array<int, 3>& indices) const {
    double least = HUGE_VAL, most = 0;
    for (int axis = 0; axis < dimension_; ++axis) {
      least = std::min(least, spacing(axis, indices[axis]));
      most = std::max(most, spacing(axis, indices[axis]));
    }
    return std::log(most / least);
  }

  /// Most grids have cells that are nearly square, and exchanged indices stretch those.
  void warn_of_likelier_axes() const {
    constexpr double kClearGain = 0.1;
    std::array<int, 3> best = indices_;
    for (auto other = indices_; std::next_permutation(other.begin(), other.begin() + dimension_);)
      if (stretch(other) < stretch(best) - kClearGain) best = other;
    if (best == indices_) return;
    std::vector<double> spacings;
    std::vector<std::string> axes(dimension_);
    for (int axis = 0; axis < dimension_; ++axis) {
      spacings.push_back(spacing(axis, axis));
      axes[best[axis]] = kCoordinates[axis];
    }
    log_warning(
        source_.file.string(),
        fmt::format("the array of shape ({}) has cells of {:.3g}, so its indices may be in another order",
                    fmt::join(array_.extents, ", "), fmt::join(spacings, " by ")),
        fmt::format(R"(give the order, as in axes = ["{}"]; a minus sign marks an index that runs downward)",
                    fmt::join(axes, R"(", ")")));
  }

  const DataSource& source_;
  int dimension_;
  StoredArray array_;
  std::vector<std::int64_t> strides_;
  // By axis of space.
  std::array<int, 3> indices_{};
  std::array<bool, 3> is_reversed_{};
};

/// Around this rank's elements, each widened by a share of its size.
Bounds bounds_of(const Mesh& mesh, double margin) {
  Bounds all;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const Bounds own(shape_points(mesh, e));
    all.include(own.widened(margin * std::ranges::max(own.extent())));
  }
  return all;
}

}  // namespace

double Grid::at(const Point& point, int entry, bool is_nearest) const {
  const std::int64_t entries = std::ssize(values) / (window.counts[0] * window.counts[1] * window.counts[2]);
  const GridIndex strides{window.counts[1] * window.counts[2] * entries, window.counts[2] * entries, entries};
  std::int64_t corner = entry;
  Point shares;
  for (int axis = 0; axis < 3; ++axis) {
    const auto first = static_cast<double>(window.first[axis]);
    const double place = std::clamp((point[axis] - window.lower[axis]) / window.spacing[axis], first,
                                    first + static_cast<double>(window.counts[axis] - 1));
    const double below = is_nearest ? std::round(place) : std::floor(place);
    shares[axis] = is_nearest ? 0 : place - below;
    corner += static_cast<std::int64_t>(below - first) * strides[axis];
  }
  // A sample without weight is not read, so it may be missing.
  const auto along = [&](int axis, std::int64_t start, const auto& value) {
    return shares[axis] > 0 ? std::lerp(value(start), value(start + strides[axis]), shares[axis])
                            : value(start);
  };
  const auto on_line = [&](std::int64_t start) {
    return along(2, start, [&](std::int64_t i) { return values[i]; });
  };
  return along(0, corner, [&](std::int64_t start) { return along(1, start, on_line); });
}

std::vector<Point> shape_points(const Mesh& mesh, std::int64_t element) {
  if (const std::span<const Point> nodes = mesh.curved_nodes(element); !nodes.empty())
    return {nodes.begin(), nodes.end()};
  const Corners corners = corners_of(mesh, element);
  return {corners.begin(), corners.end()};
}

Grid read_grid(const Mesh& mesh, const DataSource& source) {
  constexpr double kBulge = 0.25;  // A bent element reaches beyond its points.
  const Communicator& ranks = mesh.communicator();
  Bounds whole;
  for (const Bounds& part : ranks.all_gather(bounds_of(mesh, 0)))
    if (part.lower[0] <= part.upper[0]) whole.include(part);
  const std::vector<Bounds> parts = ranks.all_gather(bounds_of(mesh, kBulge));

  std::optional<PlacedArray> array;
  std::vector<GridWindow> windows;
  const Shape shape(from_root(ranks, [&] {
    array.emplace(source, mesh.dimension()).require_to_cover(whole);
    for (const Bounds& part : parts) windows.push_back(array->window_around(part));
    return array->sample_extents();
  }));
  windows = broadcast(ranks, windows);
  for (int rank = 1; array && rank < ranks.size(); ++rank) send(ranks, rank, array->values_in(windows[rank]));
  return {windows[ranks.rank()], shape,
          array ? array->values_in(windows[0]) : receive<std::vector<double>>(ranks, 0)};
}

}  // namespace opflow
