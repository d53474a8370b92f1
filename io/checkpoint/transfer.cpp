#include <opflow/io/checkpoint/transfer.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/solver/change_order.hpp>

namespace opflow {
namespace {

using namespace points;

constexpr std::int64_t kNoRow = -1;

struct SavedElement {
  double height;
  std::int64_t row;
  Corners corners;
};

struct Match {
  std::int64_t row = kNoRow;
  std::int64_t symmetry = 0;
};

/// Far below any change made on purpose, and above what text with 11 digits loses.
double match_tolerance(const Corners& corners) {
  double shortest = HUGE_VAL;
  for (int k = 1; k < corners.shape.vertices(); ++k)
    for (int j = 0; j < k; ++j) shortest = std::min(shortest, length(corners[k] - corners[j]));
  return std::min(1e-6 * shortest + 1e-10 * length(corners[0]), 1e-2 * shortest);
}

Point point_in(std::span<const double> points, std::int64_t index, int dimension) {
  Point point{};
  std::copy_n(&points[index * dimension], dimension, point.begin());
  return point;
}

[[noreturn]] void refuse_saved_mesh(const std::string& place, std::string_view difference) {
  throw InputError(place, fmt::format("the checkpoint is of another mesh: {}", difference),
                   "use the mesh that the checkpoint was computed on");
}

std::string point_text(int dimension, const Point& point) { return place_text(dimension, point, 10); }

Corners corners_in(std::span<const double> points, std::int64_t element, ElementShape shape) {
  return {shape, [&](int k) { return point_in(points, element * shape.vertices() + k, shape.dimension()); }};
}

std::string corners_text(const Corners& corners) {
  std::string text;
  for (const Point& corner : corners) text += " " + point_text(corners.shape.dimension(), corner);
  return text.substr(1);
}

Match compare(const Corners& ours, const Corners& theirs, std::int64_t row) {
  const double limit = match_tolerance(ours);
  const Symmetry* found =
      ours.shape.find_symmetry([&](int k, int image) { return length(ours[k] - theirs[image]) <= limit; });
  return found ? Match{row, found->number} : Match();
}

/// Of the centre, along a direction in which no regular mesh has rows.
double height(const Corners& corners) {
  return dot(corners.centre(), {0.5772156649, 0.3678794412, 0.3183098862});
}

std::pair<double, double> heights_near(const Corners& ours) {
  const double limit = match_tolerance(ours);
  return {height(ours) - limit, height(ours) + limit};
}

class Matcher {
 public:
  Matcher(const SavedGeometry& saved, const Communicator& ranks) : saved_(saved), ranks_(ranks) {}

  /// Collective. Each rank takes the saved elements in a band of heights, and is asked about that band.
  std::vector<Match> search(const std::vector<Corners>& wanted) {
    take_band();
    std::vector<std::vector<Corners>> questions(ranks_.size());
    std::vector<std::vector<std::size_t>> askers(ranks_.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const auto [lowest, highest] = heights_near(wanted[i]);
      for (auto rank = band_of(lowest); rank <= band_of(highest); ++rank) {
        questions[rank].push_back(wanted[i]);
        askers[rank].push_back(i);
      }
    }
    questions = all_to_all(ranks_, std::move(questions));
    std::vector<std::vector<Match>> answers(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      for (const Corners& ours : questions[rank]) answers[rank].push_back(find_in_band(ours));
    answers = all_to_all(ranks_, std::move(answers));

    std::vector<Match> matches(wanted.size());
    for (int rank = 0; rank < ranks_.size(); ++rank)
      for (std::size_t i = 0; i < answers[rank].size(); ++i)
        if (answers[rank][i].row != kNoRow) matches[askers[rank][i]] = answers[rank][i];
    return matches;
  }

 private:
  std::ptrdiff_t band_of(double height) const {
    return std::ranges::upper_bound(borders_, height) - borders_.begin();
  }

  /// From a sample of each rank's rows, so that the bands hold about equally many.
  void choose_borders(std::int64_t rows) {
    constexpr std::int64_t kSamples = 64;
    std::vector<double> own, all;
    for (std::int64_t row = 0; row < rows; row += rows / kSamples + 1)
      own.push_back(height(corners_in(saved_.corners, row, saved_.shape)));
    for (const auto& more : all_gather_lists(ranks_, own)) all.insert(all.end(), more.begin(), more.end());
    std::ranges::sort(all);
    for (int rank = 1; rank < ranks_.size(); ++rank)
      borders_.push_back(all[rank * all.size() / ranks_.size()]);
  }

  void take_band() {
    const Slab slab = slab_of(saved_.element_count, ranks_);
    choose_borders(slab.count);
    std::vector<std::vector<SavedElement>> bands(ranks_.size());
    for (std::int64_t row = 0; row < slab.count; ++row) {
      const Corners corners = corners_in(saved_.corners, row, saved_.shape);
      bands[band_of(height(corners))].push_back({height(corners), slab.first + row, corners});
    }
    for (const auto& more : all_to_all(ranks_, std::move(bands)))
      band_.insert(band_.end(), more.begin(), more.end());
    std::ranges::sort(band_, {}, &SavedElement::height);
  }

  Match find_in_band(const Corners& ours) const {
    const auto [lowest, highest] = heights_near(ours);
    auto near = std::ranges::lower_bound(band_, lowest, {}, &SavedElement::height);
    for (; near != band_.end() && near->height <= highest; ++near)
      if (const Match match = compare(ours, near->corners, near->row); match.row != kNoRow) return match;
    return {};
  }

  const SavedGeometry& saved_;
  const Communicator& ranks_;
  std::vector<double> borders_;
  std::vector<SavedElement> band_;
};

/// Looks beyond an element's usual row only if the elements were numbered anew, as another format may do.
std::vector<Match> match_elements(const SavedGeometry& saved, const Mesh& mesh,
                                  std::span<const double> usual) {
  const Communicator& ranks = mesh.communicator();
  std::vector<Match> matches(mesh.element_count());
  std::vector<Corners> moved;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const Corners ours = corners_of(mesh, e);
    matches[e] = compare(ours, corners_in(usual, e, saved.shape), mesh.original_index(e));
    if (matches[e].row == kNoRow) moved.push_back(ours);
  }
  if (std::ranges::max(ranks.all_gather(moved.size())) == 0) return matches;
  const std::vector<Match> found = Matcher(saved, ranks).search(moved);
  for (auto next = found.begin(); Match & match : matches)
    if (match.row == kNoRow) match = *next++;
  return matches;
}

/// By symmetry: the saved point at each of ours.
std::vector<std::vector<int>> number_points(ElementShape shape, const Matrix& ours, const Matrix& saved,
                                            const std::string& place) {
  std::vector<std::vector<int>> numberings = find_images(shape, ours, saved);
  for (const std::vector<int>& numbers : numberings)
    if (std::ranges::min(numbers) < 0)
      throw InputError(place, "the checkpoint's nodes are not those of opflow's elements",
                       "use a checkpoint that opflow wrote");
  return numberings;
}

}  // namespace

Transfer::Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place)
    : mesh_(mesh),
      saved_order_(saved.order),
      map_(mesh, find_rows(saved, place)),
      numberings_(number_points(saved.shape, reference_element(saved.shape, saved.order).points, saved.nodes,
                                place)) {
  compare_curves(saved, place);
}

std::vector<std::int64_t> Transfer::find_rows(const SavedGeometry& saved, const std::string& place) {
  const int dimension = saved.shape.dimension();
  if (saved.shape != mesh_.shape() || saved.element_count != mesh_.total_element_count())
    refuse_saved_mesh(
        place, fmt::format("{} elements in {}-D there, and {} in {}-D here", saved.element_count, dimension,
                           mesh_.total_element_count(), mesh_.dimension()));
  const std::vector<double> usual =
      RowMap(mesh_).to_elements(saved.corners, dimension * saved.shape.vertices());
  const std::vector<Match> matches = match_elements(saved, mesh_, usual);
  std::vector<std::int64_t> rows;
  mesh_.communicator().agree([&] {
    for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
      if (matches[e].row == kNoRow)
        refuse_saved_mesh(
            place,
            fmt::format("element {} has the corners {} there, and {} here", mesh_.original_index(e) + 1,
                        corners_text(corners_in(usual, e, saved.shape)), corners_text(corners_of(mesh_, e))));
      rows.push_back(matches[e].row);
      symmetries_.push_back(static_cast<std::uint8_t>(matches[e].symmetry));
    }
  });
  return rows;
}

/// Equal corners do not make equal elements: their sides may bend otherwise.
void Transfer::compare_curves(const SavedGeometry& saved, const std::string& place) const {
  const int dimension = mesh_.dimension(), order = mesh_.geometric_order();
  const auto shape = [](int degree) {
    return degree == 1 ? "straight" : fmt::format("curved at order {}", degree);
  };
  if (saved.geometric_order != order)
    refuse_saved_mesh(place,
                      fmt::format("it is {} there, and {} here", shape(saved.geometric_order), shape(order)));
  if (order == 1) return;

  const Matrix& points = lattice(saved.shape, order).points;
  const auto numberings = number_points(saved.shape, points, saved.lattice, place);
  const std::vector<double> nodes = map_.to_elements(saved.curved_nodes, points.rows * dimension);
  mesh_.communicator().agree([&] {
    for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
      const double limit = match_tolerance(corners_of(mesh_, e));
      for (int i = 0; i < points.rows; ++i) {
        const Point ours = mesh_.curved_nodes(e)[i];
        const Point theirs = point_in(nodes, e * points.rows + numberings[symmetries_[e]][i], dimension);
        if (length(ours - theirs) > limit)
          refuse_saved_mesh(place, fmt::format("element {} curves through {} there, and through {} here",
                                               mesh_.original_index(e) + 1, point_text(dimension, theirs),
                                               point_text(dimension, ours)));
      }
    }
  });
}

std::vector<double> Transfer::operator()(std::span<const double> slab, int entries, int order) const {
  const std::int64_t width = std::ssize(numberings_[0]) * entries;
  std::vector<double> values = map_.to_elements(slab, width), saved(width);
  for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
    double* next = &values[e * width];
    std::copy_n(next, width, saved.begin());
    for (const std::int64_t node : numberings_[symmetries_[e]])
      next = std::copy_n(&saved[node * entries], entries, next);
  }
  return change_order(mesh_, std::move(values), saved_order_, order);
}

}  // namespace opflow
