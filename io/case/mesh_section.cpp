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
  table.allow({"cells", "lower", "upper", "periodic"});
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
  return box;
}

}  // namespace

Mesh load_mesh(const Entry& table, const std::filesystem::path& folder, ProblemSize size,
               const Communicator& ranks) {
  table.exclusive("file", "box");
  if (const Entry* entry = table.find("box")) {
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
  return file.blaming([&] { return read_mesh(path, ranks); });
}

}  // namespace opflow
