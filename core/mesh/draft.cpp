#include <opflow/core/mesh/draft.hpp>

#include <exception>
#include <numeric>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow {
namespace {

void take_all(MeshDescription& from, Draft& to) {
  to.original_indices.resize(from.element_count());
  std::iota(to.original_indices.begin(), to.original_indices.end(), 0);
  to.lists.push_back({std::move(from.elements), std::move(from.curved_nodes)});
}

void copy_shape(const MeshDescription& from, const VertexLists& elements, ElementShape shape, Draft& to) {
  ElementTable::Lists& lists = to.lists.emplace_back();
  auto nodes = from.curved_nodes.begin();
  for (std::int32_t element = 0; element < elements.size(); ++element) {
    const int count = from.geometric_order == 1 ? 0 : elements.shape(element).nodes(from.geometric_order);
    if (elements.shape(element) == shape) {
      to.original_indices.push_back(element);
      lists.vertices.insert(lists.vertices.end(), elements[element].begin(), elements[element].end());
      lists.nodes.insert(lists.nodes.end(), nodes, nodes + count);
    }
    nodes += count;
  }
}

}  // namespace

Draft::Draft(MeshDescription description)
    : source(std::move(description.source)),
      tags(std::move(description.element_tags)),
      faces(std::move(description.faces)),
      regions(std::move(description.regions)),
      periodic(std::move(description.periodic)) {
  for (BoundaryPair& names : description.periodic_boundaries) named_sides.push_back({std::move(names)});
  vertices = std::move(description.vertices);
  geometric_order = description.geometric_order;
  const VertexLists elements = elements_of(description);
  for (const ElementShape shape : elements.shapes()) {
    const auto first = static_cast<std::int32_t>(original_indices.size());
    if (elements.shapes().size() == 1)
      take_all(description, *this);
    else
      copy_shape(description, elements, shape, *this);
    const auto end = static_cast<std::int32_t>(original_indices.size());
    blocks.push_back({.shape = shape,
                      .first = first,
                      .curved_end = first,
                      .end = end,
                      .rim_first = first,
                      .rim_end = first,
                      .total = end - first});
    faces_per_element = std::max(faces_per_element, shape.faces());
  }
  for (ElementBlock& block : blocks) block.ghosts_first = block.ghosts_end = size();
}

void in_ranges(std::int32_t first, std::int32_t end,
               const std::function<void(std::int32_t, std::int32_t)>& work) {
  constexpr std::int64_t kLength = 4096;
  std::vector<std::exception_ptr> errors((end - first + kLength - 1) / kLength);
  parallel_for(std::ssize(errors), [&](std::int64_t range) {
    const std::int64_t from = first + range * kLength, to = std::min<std::int64_t>(from + kLength, end);
    try {
      work(static_cast<std::int32_t>(from), static_cast<std::int32_t>(to));
    } catch (const InputError&) {
      errors[range] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors)
    if (error) std::rethrow_exception(error);
}

void reject(const Draft& mesh, std::string_view cause, std::string_view fix) {
  throw InputError(mesh.source, cause, fix);
}

}  // namespace opflow
