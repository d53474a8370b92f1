#include <opflow/core/mesh/partition.hpp>

#include <algorithm>
#include <csignal>

#include <opflow/core/mesh/box_parts.hpp>
#include <opflow/core/mesh/colouring.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"

using namespace opflow;

namespace {

std::int64_t faces_between_parts(const Mesh& mesh, const std::vector<int>& owners) {
  std::int64_t count = 0;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face)
    count += owners[face / mesh.faces_per_element()] != owners[mesh.links()[face].element];
  return count / 2;
}

}  // namespace

TEST_CASE("METIS counts periodic faces") {
  // Without its periodic faces, the best cut would run along x, through 30 faces. With them that one
  // costs 60, and one along y 40.
  const Mesh mesh = box_mesh({.cells = {30, 40}, .periodic = {false, true}});
  CHECK(faces_between_parts(mesh, assign_parts(mesh, 2)) < 55);
}

TEST_CASE("METIS gives parts of equal size, about as compact as cubes") {
  const int side = GENERATE(2, 3), parts = side * side * side;
  const Mesh mesh = box_mesh({.cells = {12, 12, 12}, .periodic = {true}});
  const std::vector<int> owners = assign_parts(mesh, parts);
  for (int part = 0; part < parts; ++part)
    CHECK(std::ranges::count(owners, part) <= 1.02 * mesh.element_count() / parts);
  CHECK(faces_between_parts(mesh, owners) < 1.3 * 3 * side * 2 * 12 * 12);
}

TEST_CASE("a part's links lead to the elements that the neighbours send, and only the rim has such links") {
  using namespace test;
  const Mesh whole = GENERATE(box_mesh({.cells = {5, 4, 1}, .periodic = {true}}),
                              box_mesh({.cells = {2, 1, 1}, .periodic = {true}, .element = "hexahedron"}),
                              sample_mesh({Cells::Mixed2, Form::Curved, 9, true, true}),
                              sample_mesh({Cells::Mixed3, Form::General, 2, true}),
                              sample_mesh({Cells::Mixed3, Form::General, 3, false, true}));
  const int faces = whole.faces_per_element();
  constexpr int kParts = 4;
  Cutter cutter(whole.data(), assign_parts(whole, kParts), kParts);
  std::vector<Mesh> parts;
  parts.reserve(kParts);
  for (int part = 0; part < kParts; ++part) parts.emplace_back(cutter.take(part));
  std::vector<std::int64_t> in_whole(whole.element_count());
  for (std::int64_t e = 0; e < whole.element_count(); ++e) in_whole[whole.original_index(e)] = e;

  for (int rank = 0; rank < kParts; ++rank) {
    const Mesh& part = parts[rank];
    std::vector<std::int64_t> originals = part.data().original_indices;
    originals.resize(part.element_count() + part.halo().ghosts);
    for (const Neighbour& neighbour : part.halo().neighbours) {
      const Mesh& other = parts[neighbour.rank];
      const auto& sent = std::ranges::find(other.halo().neighbours, rank, &Neighbour::rank)->own;
      REQUIRE(sent.size() == neighbour.ghosts.size());
      for (std::size_t i = 0; i < sent.size(); ++i) {
        REQUIRE(sent[i].faces == neighbour.ghosts[i].faces);
        originals[neighbour.ghosts[i].element] = other.original_index(sent[i].element);
        REQUIRE(part.shape(neighbour.ghosts[i].element) == other.shape(sent[i].element));
      }
    }
    for (std::int64_t e = 0; e < part.element_count(); ++e) {
      bool touches_ghost = false;
      for (int face = 0; face < faces; ++face) {
        const Link found = part.links()[faces * e + face],
                   expected = whole.links()[faces * in_whole[originals[e]] + face];
        REQUIRE(std::tuple(in_whole[originals[found.element]], found.face, found.orientation) ==
                std::tuple(expected.element, expected.face, expected.orientation));
        touches_ghost = touches_ghost || found.element >= part.element_count();
      }
      const ElementBlock& block = part.blocks()[part.block_of(e)];
      REQUIRE(touches_ghost == (block.rim_first <= e && e < block.rim_end));
      REQUIRE(corners_of(part, e) == corners_of(whole, in_whole[originals[e]]));
      REQUIRE(part.is_affine(e) == whole.is_affine(in_whole[originals[e]]));
      REQUIRE(std::ranges::equal(part.map_nodes(e), whole.map_nodes(in_whole[originals[e]])));
    }
    // Every part has every block, if only an empty one.
    REQUIRE(part.blocks().size() == whole.blocks().size());
    std::int64_t next_ghost = part.element_count();
    for (std::size_t b = 0; b < whole.blocks().size(); ++b) {
      const ElementBlock &own = part.blocks()[b], &all = whole.blocks()[b];
      CHECK(std::tuple(own.shape, own.any_curved, own.total) ==
            std::tuple(all.shape, all.any_curved, all.total));
      CHECK(std::exchange(next_ghost, own.ghosts_end) == own.ghosts_first);
    }
    CHECK(next_ghost == std::ssize(originals));
  }
}

TEST_CASE("METIS gives a part of prisms fewer elements than one of tetrahedra") {
  using namespace test;
  // A slab of prisms, and above it one of tetrahedra.
  std::vector<Corners> elements;
  for (int i = 0; i < 20 * 20; ++i) {
    fill_cell({Cells::Prisms}, {i % 20, i / 20, 0}, elements);
    fill_cell({Cells::Prisms}, {i % 20, i / 20, 1}, elements);
    fill_cell({Cells::Prisms}, {i % 20, i / 20, 2}, elements);
    fill_cell({Cells::Tetrahedra}, {i % 20, i / 20, 4}, elements);
  }
  const Mesh mesh(description_of(elements));
  const std::vector<int> owners = assign_parts(mesh, 3);
  // The two slabs have equally many elements, and a prism has twice the nodes at order 3.
  for (int part = 0; part < 3; ++part) {
    int nodes = 0;
    for (std::int64_t e = 0; e < mesh.element_count(); ++e)
      nodes += owners[e] == part ? mesh.shape(e).nodes(3) : 0;
    CHECK(nodes == Approx(2400 * (20 + 40) / 3).epsilon(0.02));
  }
}

TEST_CASE("no two elements of one colour touch, whatever their shapes") {
  using namespace test;
  const Mesh mesh = sample_mesh({Cells::Mixed3, Form::Affine, GENERATE(1, 2, 3), true});
  std::vector<int> colours(mesh.element_count(), -1);
  int next = 0;
  for (const std::vector<std::int64_t>& members : colour(mesh, 1)) {
    for (const std::int64_t e : members) colours[e] = next;
    ++next;
  }
  CHECK(std::ranges::count(colours, -1) == 0);
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face)
    if (const std::int64_t e = face / mesh.faces_per_element(), other = mesh.links()[face].element;
        other != e)
      REQUIRE(colours[e] != colours[other]);
}

TEST_CASE("a rank finds its brick of a box of fifty billion elements") {
  constexpr int kRanks = 1 << 21, kRank = 1'234'567;
  const BoxParts parts({2048, 2048, 2048}, 6, kRanks);
  const std::vector<BoxIndex> cells = parts.cells_of(kRank);
  REQUIRE(cells.size() == 16 * 16 * 16);
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(cells, {}, [&](const BoxIndex& cell) { return cell[axis]; });
    CHECK(high[axis] - low[axis] == 15);
  }
  CHECK(std::ranges::all_of(cells, [&](const BoxIndex& cell) { return parts.owner(cell, 5) == kRank; }));
}

TEST_CASE("METIS leaves the program's handler of SIGTERM as it was") {
  struct sigaction own{}, before{}, after{};
  own.sa_handler = [](int) {};
  own.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &own, &before);
  assign_parts(box_mesh({.cells = {8, 8}}), 2);
  sigaction(SIGTERM, &before, &after);
  CHECK(after.sa_handler == own.sa_handler);
  CHECK((after.sa_flags & (SA_RESTART | SA_RESETHAND)) == SA_RESTART);
}
