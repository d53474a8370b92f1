#include <opflow/core/mesh/box_parts.hpp>

#include <algorithm>
#include <ranges>

namespace opflow {

std::int64_t BoxParts::Brick::size() const {
  return std::int64_t{upper[0] - lower[0]} * (upper[1] - lower[1]) * (upper[2] - lower[2]);
}

std::array<BoxParts::Brick, 2> BoxParts::Brick::halves() const {
  const int axis = std::ranges::max({2, 1, 0}, {}, [&](int a) { return upper[a] - lower[a]; });
  std::array both{*this, *this};
  both[0].upper[axis] = both[1].lower[axis] = lower[axis] + (upper[axis] - lower[axis]) / 2;
  return both;
}

bool BoxParts::Brick::contains(const BoxIndex& cell) const {
  return std::ranges::all_of(std::array{0, 1, 2},
                             [&](int a) { return lower[a] <= cell[a] && cell[a] < upper[a]; });
}

std::int64_t BoxParts::start(int rank) const {
  const std::int64_t elements = all_.size() * per_cell_;
  return elements / ranks_ * rank + std::min<std::int64_t>(rank, elements % ranks_);
}

int BoxParts::owner(const BoxIndex& cell, int element) const {
  std::int64_t position = element;
  for (Brick brick = all_; brick.size() > 1;) {
    const auto [first, second] = brick.halves();
    const bool is_in_first = first.contains(cell);
    position += is_in_first ? 0 : first.size() * per_cell_;
    brick = is_in_first ? first : second;
  }
  const auto ranks = std::views::iota(0, ranks_);
  return *std::ranges::partition_point(ranks, [&](int rank) { return start(rank + 1) <= position; });
}

std::vector<BoxIndex> BoxParts::cells_of(int rank) const {
  const std::int64_t first = start(rank), end = start(rank + 1);
  std::vector<BoxIndex> cells;
  // Each with the position of its first element.
  std::vector<std::pair<Brick, std::int64_t>> open{{all_, 0}};
  while (!open.empty()) {
    const auto [brick, position] = open.back();
    open.pop_back();
    if (position >= end || position + brick.size() * per_cell_ <= first) continue;
    if (brick.size() == 1) {
      cells.push_back(brick.lower);
      continue;
    }
    const auto [lower, upper] = brick.halves();
    open.emplace_back(upper, position + lower.size() * per_cell_);
    open.emplace_back(lower, position);
  }
  return cells;
}

}  // namespace opflow
