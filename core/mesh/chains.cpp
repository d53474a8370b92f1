#include <opflow/core/mesh/chains.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

/// An element is flat if its two largest faces are this much larger than the next.
constexpr double kFlatness = 2.5;
/// Longer patches lose fewer couplings, but fewer can be solved at once.
constexpr std::size_t kPatchSize = 512;

struct Flatness {
  bool is_flat = false;
  /// Behind the two largest faces.
  std::array<std::int64_t, 2> neighbours{};
};

Flatness flatness_of(const Mesh& mesh, std::int64_t element) {
  const auto areas = element_geometry(mesh, element).face_measures;
  std::array<int, kMaxFaces> faces{};
  std::iota(faces.begin(), faces.end(), 0);
  std::ranges::sort(faces, std::greater(), [&](int face) { return std::pair(areas[face], face); });
  const auto behind = [&](int face) {
    return mesh.links()[element * mesh.faces_per_element() + face].element;
  };
  return {areas[faces[1]] > kFlatness * areas[faces[2]], {behind(faces[0]), behind(faces[1])}};
}

}  // namespace

std::vector<Chain> single_elements(const Mesh& mesh) {
  std::vector<Chain> chains(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) chains[e] = {e};
  return chains;
}

std::vector<Chain> stacks(const Mesh& mesh) {
  if (mesh.dimension() == 1) return {};
  // An element stops being flat here when a stack takes it.
  std::vector<Flatness> left(mesh.element_count());
  parallel_for(mesh.element_count(), [&](std::int64_t e) { left[e] = flatness_of(mesh, e); });
  const auto extend = [&](Chain& stack) {
    for (std::size_t known = 0; known != stack.size();) {
      known = stack.size();
      const std::int64_t last = stack.back();
      const auto next = std::ranges::find_if(left[last].neighbours, [&](std::int64_t e) {
        return e < mesh.element_count() && left[e].is_flat &&
               std::ranges::count(left[e].neighbours, last) > 0;
      });
      if (next != left[last].neighbours.end()) left[stack.emplace_back(*next)].is_flat = false;
    }
  };
  std::vector<Chain> chains;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    if (!std::exchange(left[e].is_flat, false)) continue;
    Chain& stack = chains.emplace_back(1, e);
    extend(stack);
    std::ranges::reverse(stack);
    extend(stack);
  }
  return chains;
}

std::vector<Chain> patches(const Mesh& mesh) {
  std::vector<Chain> pieces = single_elements(mesh);
  for (Chain& stack : stacks(mesh)) {
    for (const std::int64_t e : stack) pieces[e].clear();
    pieces[std::ranges::min(stack)] = stack;
  }
  // The elements go along a space-filling curve.
  std::vector<Chain> chains;
  for (const Chain& piece : pieces) {
    if (piece.empty()) continue;
    if (chains.empty() || chains.back().size() >= kPatchSize) chains.emplace_back();
    chains.back().insert(chains.back().end(), piece.begin(), piece.end());
  }
  return chains;
}

}  // namespace opflow
