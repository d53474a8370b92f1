#include <set>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/mesh/colouring.hpp>
#include <opflow/core/mesh/geometry.hpp>

#include "comparing.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::vector<std::int64_t> joined(const std::vector<std::int64_t>& own) {
  std::vector<std::int64_t> all;
  for (const auto& list : all_gather_lists(world(), own)) all.insert(all.end(), list.begin(), list.end());
  std::ranges::sort(all);
  return all;
}

/// By name, the members of all parts in the numbering of the whole.
void check_groups(const Meshes& meshes, const std::vector<Group>& (Mesh::*kind)() const, int each) {
  const std::vector<std::int64_t> in_whole = counterparts(meshes);
  std::map<std::string, std::vector<std::int64_t>> found, expected;
  for (const Group& group : (meshes.whole.*kind)()) expected[group.name] = group.members;
  for (Group group : (meshes.part.*kind)()) {
    for (std::int64_t& member : group.members) member = in_whole[member / each] * each + member % each;
    found[group.name] = joined(group.members);
  }
  CHECK(found == expected);
}

void check_parts(const Meshes& meshes) {
  const auto& [whole, part] = meshes;
  CHECK(part.total_element_count() == whole.element_count());
  CHECK(part.measure() == Approx(whole.measure()).epsilon(1e-14));
  CHECK(part.periodic_pairs() == whole.periodic_pairs());
  CHECK(sum_over_ranks(world(), part.curved_count()) == whole.curved_count());
  CHECK(sum_over_ranks(world(), part.affine_count()) == whole.affine_count());

  const std::vector<std::int64_t> in_whole = counterparts(meshes), all = joined(in_whole);
  CHECK(std::ssize(all) == whole.element_count());
  CHECK(std::ranges::adjacent_find(all) == all.end());
  std::int64_t moved = 0;
  for (std::int64_t e = 0; e < part.element_count(); ++e)
    moved += corners_of(part, e) != corners_of(whole, in_whole[e]) ||
             !std::ranges::equal(part.map_nodes(e), whole.map_nodes(in_whole[e]));
  CHECK(moved == 0);
  check_groups(meshes, &Mesh::boundaries, whole.faces_per_element());
  check_groups(meshes, &Mesh::regions, 1);
}

}  // namespace

TEST_CASE("the parts of a box make up the box, and differ by one element at most") {
  const Box box =
      GENERATE(Box{.cells = {7}, .periodic = {true}}, Box{.cells = {2, 1}},
               Box{.cells = {1, 1, 1}, .periodic = {true}}, Box{{5, 3}, {-1, 0}, {2, 0.5}, {true, false}},
               Box{.cells = {7, 4, 5}, .periodic = {true, false, true}},
               Box{.cells = {2, 1}, .periodic = {true}, .element = "quadrilateral"},
               Box{.cells = {5, 2, 3}, .periodic = {true, true, false}, .element = "hexahedron"},
               Box{.cells = {3, 4, 1}, .periodic = {true}, .element = "prism"});
  CAPTURE(box.cells, box.element);
  const Meshes meshes = in_parts(box);
  check_parts(meshes);
  const auto [least, most] = std::ranges::minmax(world().all_gather(meshes.part.element_count()));
  CHECK(most - least <= 1);
}

TEST_CASE("the parts that METIS cuts make up the mesh") {
  check_parts(cut(rough_box(3, 4)));
  check_parts(cut(disk(6, 2)));
  check_parts(cut(periodic_box(2, 1)));
  check_parts(cut(sample_mesh({Cells::Mixed2, Form::General, 2, true})));
  check_parts(cut(sample_mesh({Cells::Mixed3, Form::Curved, 4, true, true})));
}

TEST_CASE("a mesh that rank 0 cannot make is refused on all ranks") {
  CHECK_THROWS_AS(distribute(world(), [] { return Mesh(MeshDescription{}); }), InputError);
  CHECK_THROWS_WITH(box_mesh({.cells = {0}}, world()), says("box: there are 0 cells"));
  CHECK_THROWS_WITH(box_mesh({.cells = {9999, 9999, 9999}}, world()), says("on each rank are too many"));
}

TEST_CASE("elements of one colour are apart, also across ranks") {
  const Meshes meshes = cut(periodic_box(2, 8));
  const std::vector<std::int64_t> in_whole = counterparts(meshes);
  std::int64_t coloured = 0, clashes = 0;
  for (std::vector<std::int64_t> members : colour(meshes.part, 2)) {
    for (std::int64_t& e : members) e = in_whole[e];
    // Two elements are within two faces of each other if they or their neighbours coincide.
    std::set<std::int64_t> covered;
    for (const std::int64_t e : joined(members)) {
      ++coloured;
      clashes += !covered.insert(e).second;
      for (const Link& link : meshes.whole.links().subspan(3 * e, 3))
        clashes += !covered.insert(link.element).second;
    }
  }
  CHECK(coloured == meshes.whole.element_count());
  CHECK(clashes == 0);
}
