#include <opflow/io/checkpoint/matching.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/collectives.hpp>

namespace opflow {
namespace {

using namespace points;

struct SavedElement {
  double height;
  std::int64_t row;
  Corners corners;
};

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
  Matcher(const SavedBlock& saved, const Communicator& ranks) : saved_(saved), ranks_(ranks) {}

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
        if (answers[rank][i].is_found()) matches[askers[rank][i]] = answers[rank][i];
    return matches;
  }

 private:
  std::ptrdiff_t band_of(double height) const {
    return std::ranges::upper_bound(borders_, height) - borders_.begin();
  }

  /// From a sample of each rank's rows, so that the bands hold about equally many.
  void choose_borders(std::int64_t rows) {
    constexpr std::int64_t kSamples = 64;
    std::vector<double> own;
    for (std::int64_t row = 0; row < rows; row += rows / kSamples + 1)
      own.push_back(height(corners_in(saved_.corners, row, saved_.shape)));
    std::vector<double> all = all_gather_joined(ranks_, own);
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
      if (const Match match = match_corners(ours, near->corners, near->row); match.is_found()) return match;
    return {};
  }

  const SavedBlock& saved_;
  const Communicator& ranks_;
  std::vector<double> borders_;
  std::vector<SavedElement> band_;
};

}  // namespace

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

Corners corners_in(std::span<const double> points, std::int64_t element, ElementShape shape) {
  return {shape, [&](int k) { return point_in(points, element * shape.vertices() + k, shape.dimension()); }};
}

Match match_corners(const Corners& ours, const Corners& theirs, std::int64_t row) {
  const double limit = match_tolerance(ours);
  const Symmetry* found =
      ours.shape.find_symmetry([&](int k, int image) { return length(ours[k] - theirs[image]) <= limit; });
  return found ? Match{row, found->number} : Match();
}

std::vector<Match> search_rows(const SavedBlock& saved, const std::vector<Corners>& wanted,
                               const Communicator& ranks) {
  return Matcher(saved, ranks).search(wanted);
}

}  // namespace opflow
