#include <opflow/io/case/mesh_section.hpp>

#include <fmt/core.h>

#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

namespace opflow {
namespace {

template <class T>
std::vector<T> per_axis(const Entry* list, std::size_t axes, T (Entry::*read)() const) {
  std::vector<T> values;
  if (!list) return values;
  if (list->array().size() != axes)
    list->fail(fmt::format("the length is {}, but that of 'cells' is {}", list->array().size(), axes),
               "give one value for each axis");
  for (const Entry& item : list->array()) values.push_back((item.*read)());
  return values;
}

Box read_box(const Entry& table) {
  table.allow({"cells", "element", "lower", "upper", "periodic"});
  constexpr std::string_view kExample = "give the number of cells along each axis, as in cells = [8, 8]";
  const Entry& cells = table.require("cells", kExample);
  const std::size_t axes = cells.array().size();
  if (axes < 1 || axes > 3) cells.fail(fmt::format("a box has 1, 2 or 3 axes, not {}", axes), kExample);

  Box box;
  for (const Entry& axis : cells.array()) box.cells.push_back(axis.count());
  box.lower = per_axis(table.find("lower"), axes, &Entry::number);
  box.upper = per_axis(table.find("upper"), axes, &Entry::number);
  const Entry* periodic = table.find("periodic");
  box.periodic = periodic && periodic->kind != Entry::Kind::Array ? std::vector{periodic->flag()}
                                                                  : per_axis(periodic, axes, &Entry::flag);
  if (const Entry* element = table.find("element")) {
    box.element = element->text();
    element->blaming([&] { return shape_of(box); });
  }
  return box;
}

std::vector<BoundaryPair> read_pairs(const Entry* periodic) {
  constexpr std::string_view kExample =
      R"(write periodic = [["left", "right"]], with a pair for each period)";
  std::vector<BoundaryPair> pairs;
  if (!periodic) return pairs;
  if (periodic->kind != Entry::Kind::Array) periodic->mismatch("a list of pairs of boundaries", kExample);
  for (const Entry& pair : periodic->children) {
    if (pair.kind != Entry::Kind::Array) pair.mismatch("a pair of boundaries", kExample);
    if (pair.children.size() != 2)
      pair.fail(fmt::format("a pair has 2 names, not {}", pair.children.size()), kExample);
    pairs.emplace_back(pair.children[0].text(), pair.children[1].text());
  }
  return pairs;
}

}  // namespace

Mesh load_mesh(const Entry& table, const std::filesystem::path& folder, ProblemSize size,
               const Communicator& ranks) {
  table.exclusive("file", "box");
  const Entry* periodic = table.find("periodic");
  if (const Entry* entry = table.find("box")) {
    if (periodic)
      periodic->fail("this key joins the boundaries of a file, and the mesh is a box",
                     "put it in the box, as in box = { cells = [8, 8], periodic = [true, false] }");
    const Box box = read_box(*entry);
    size.elements = box.element_count() / ranks.size();
    size.shape = shape_of(box);
    return entry->blaming([&] {
      ranks.agree([&] { require_room(size); });
      return box_mesh(box, ranks);
    });
  }
  const Entry& file = table.require("file", R"(add file = "NAME.msh", or box = { cells = [8, 8] })");
  const std::filesystem::path path = file.path(folder);
  const std::vector<BoundaryPair> pairs = read_pairs(periodic);
  return file.blaming([&] { return read_mesh(path, ranks, pairs); });
}

}  // namespace opflow
