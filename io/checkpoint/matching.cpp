#include <opflow/io/checkpoint/matching.hpp>

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

using Corners = std::array<Point, 4>;

constexpr std::int64_t kNoRow = -1;

struct SavedElement {
  double height;
  std::int64_t row;
  Corners corners;
};

struct Match {
  std::int64_t row = kNoRow;
  std::int64_t turn = 0;
};

Corners corners_in(std::span<const double> points, std::int64_t element, int dimension) {
  Corners corners{};
  for (int k = 0; k <= dimension; ++k)
    corners[k] = point_in(points, element * (dimension + 1) + k, dimension);
  return corners;
}

std::string corners_text(int dimension, const Corners& corners) {
  std::string text = point_text(dimension, corners[0]);
  for (int k = 1; k <= dimension; ++k) text += " " + point_text(dimension, corners[k]);
  return text;
}

class Matcher {
 public:
  Matcher(const SavedGeometry& saved, const Communicator& ranks)
      : saved_(saved), ranks_(ranks), dimension_(saved.dimension), turns_(all_turns(dimension_)) {}

  Match compare(const Corners& ours, const Corners& theirs, std::int64_t row) const {
    const double limit = match_tolerance(dimension_, ours);
    const auto found = std::ranges::find_if(turns_, [&](const Turn& turn) {
      for (int k = 0; k <= dimension_; ++k)
        if (!(length(ours[k] - theirs[turn[k]]) <= limit)) return false;
      return true;
    });
    return found == turns_.end() ? Match() : Match{row, found - turns_.begin()};
  }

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
  /// Of the centre, along a direction in which no regular mesh has rows.
  double height(const Corners& points) const {
    constexpr Point kUp{0.5772156649, 0.3678794412, 0.3183098862};
    return dot(points[0] + points[1] + points[2] + points[3], kUp) / (dimension_ + 1);
  }

  std::pair<double, double> heights_near(const Corners& ours) const {
    const double limit = match_tolerance(dimension_, ours);
    return {height(ours) - limit, height(ours) + limit};
  }

  std::ptrdiff_t band_of(double height) const {
    return std::ranges::upper_bound(borders_, height) - borders_.begin();
  }

  /// From a sample of each rank's rows, so that the bands hold about equally many.
  void choose_borders(std::int64_t rows) {
    constexpr std::int64_t kSamples = 64;
    std::vector<double> own, all;
    for (std::int64_t row = 0; row < rows; row += rows / kSamples + 1)
      own.push_back(height(corners_in(saved_.corners, row, dimension_)));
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
      const Corners corners = corners_in(saved_.corners, row, dimension_);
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
  int dimension_;
  std::vector<Turn> turns_;
  std::vector<double> borders_;
  std::vector<SavedElement> band_;
};

/// Looks beyond an element's usual row only if the elements were numbered anew, as another format may do.
std::vector<Match> match_elements(const SavedGeometry& saved, const Mesh& mesh,
                                  std::span<const double> usual) {
  const Communicator& ranks = mesh.communicator();
  Matcher matcher(saved, ranks);
  std::vector<Match> matches(mesh.element_count());
  std::vector<Corners> moved;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const Corners ours = corners_of(mesh, e);
    matches[e] = matcher.compare(ours, corners_in(usual, e, saved.dimension), mesh.original_index(e));
    if (matches[e].row == kNoRow) moved.push_back(ours);
  }
  if (std::ranges::max(ranks.all_gather(moved.size())) == 0) return matches;
  const std::vector<Match> found = matcher.search(moved);
  for (auto next = found.begin(); Match & match : matches)
    if (match.row == kNoRow) match = *next++;
  return matches;
}

}  // namespace

std::vector<Turn> all_turns(int dimension) {
  std::vector<Turn> turns;
  Turn turn{0, 1, 2, 3};
  do turns.push_back(turn);
  while (std::ranges::next_permutation(std::span(turn).first(dimension + 1)).found);
  return turns;
}

Origins find_origins(const SavedGeometry& saved, const Mesh& mesh, const std::string& place) {
  const int dimension = saved.dimension;
  if (dimension != mesh.dimension() || saved.element_count != mesh.total_element_count())
    refuse_saved_mesh(
        place, fmt::format("{} elements in {}-D there, and {} in {}-D here", saved.element_count, dimension,
                           mesh.total_element_count(), mesh.dimension()));
  const std::vector<double> usual = RowMap(mesh).to_elements(saved.corners, dimension * (dimension + 1));
  const std::vector<Match> matches = match_elements(saved, mesh, usual);
  Origins origins;
  mesh.communicator().agree([&] {
    for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
      if (matches[e].row == kNoRow)
        refuse_saved_mesh(
            place, fmt::format("element {} has the corners {} there, and {} here", mesh.original_index(e) + 1,
                               corners_text(dimension, corners_in(usual, e, dimension)),
                               corners_text(dimension, corners_of(mesh, e))));
      origins.rows.push_back(matches[e].row);
      origins.turns.push_back(static_cast<std::uint8_t>(matches[e].turn));
    }
  });
  return origins;
}

/// Far below any change made on purpose, and above what text with 11 digits loses.
double match_tolerance(int dimension, const Corners& corners) {
  double shortest = HUGE_VAL;
  for (int k = 1; k <= dimension; ++k)
    for (int j = 0; j < k; ++j) shortest = std::min(shortest, length(corners[k] - corners[j]));
  return std::min(1e-6 * shortest + 1e-10 * length(corners[0]), 1e-2 * shortest);
}

Point point_in(std::span<const double> points, std::int64_t index, int dimension) {
  Point point{};
  std::copy_n(&points[index * dimension], dimension, point.begin());
  return point;
}

std::string point_text(int dimension, const Point& point) {
  std::string text;
  for (int axis = 0; axis < dimension; ++axis)
    text += fmt::format("{}{:.10g}", axis > 0 ? ", " : "(", point[axis]);
  return text + ")";
}

void refuse_saved_mesh(const std::string& place, std::string_view difference) {
  throw InputError(place, fmt::format("the checkpoint is of another mesh: {}", difference),
                   "use the mesh that the checkpoint was computed on");
}

}  // namespace opflow
