#include <opflow/scheduler/route.hpp>

#include <algorithm>
#include <numeric>

#include <opflow/core/mesh/halo.hpp>

namespace opflow {
namespace {

/// Appends a message with the entries that `indices` gives of each cargo.
void add_message(Route::Way& way, int rank, const std::vector<Cargo>& cargo,
                 const std::function<std::vector<std::int64_t>(const Cargo&)>& indices) {
  const std::size_t first = way.end;
  for (std::size_t i = 0; i < cargo.size(); ++i) {
    const std::size_t size = size_of(cargo[i].type.dtype);
    for (const std::int64_t index : indices(cargo[i])) {
      way.moves[i].emplace_back(index, way.end / size);
      way.end += size;
    }
    way.end = Route::padded(way.end);
  }
  way.messages.push_back({rank, first, way.end - first});
}

Route::Way empty_way(const std::vector<Cargo>& cargo, std::size_t first) {
  return {.moves = std::vector<std::vector<Mover::Move>>(cargo.size()), .end = first};
}

/// For each set of faces, as bits: the points on any of them, each once.
std::vector<std::set<int>> places_on_faces(kernel::Extent extent, const ReferenceElement& element) {
  std::vector<std::set<int>> points(1U << element.faces);
  for (std::size_t faces = 0; faces < points.size(); ++faces) {
    if (extent != kernel::Extent::Node) points[faces] = {0};
    for (int face = 0; extent == kernel::Extent::Node && face < element.faces; ++face)
      if ((faces >> face & 1U) != 0)
        points[faces].insert(element.face_nodes[face].begin(), element.face_nodes[face].end());
  }
  return points;
}

Route face_route(const std::vector<Cargo>& cargo, const Space& space, const Backend& backend) {
  const auto way = [&](std::vector<SharedFaces> Neighbour::* side, std::size_t first) {
    Route::Way made = empty_way(cargo, first);
    for (const Neighbour& neighbour : space.mesh.halo().neighbours)
      add_message(made, neighbour.rank, cargo, [&](const Cargo& array) {
        const std::vector<std::set<int>> points = places_on_faces(array.type.extent, space.element);
        const Backend::Indexer index = backend.indexer(array.type);
        std::vector<std::int64_t> indices;
        for (const auto& [element, faces] : neighbour.*side)
          for (const int point : points[faces])
            for (const int component : array.components) indices.push_back(index(element, point, component));
        return indices;
      });
    // The array is much larger than the mailbox, so it is the one to go through in order.
    for (std::vector<Mover::Move>& moves : made.moves) std::ranges::sort(moves);
    return made;
  };
  Route route{way(&Neighbour::own, 0)};
  route.in = way(&Neighbour::ghosts, route.out.end);
  return route;
}

Route uniform_route(const std::vector<Cargo>& cargo, int incoming) {
  const auto way = [&](int messages, std::size_t first) {
    Route::Way made = empty_way(cargo, first);
    for (int rank = 0; rank < messages; ++rank)
      add_message(made, rank, cargo, [&](const Cargo& array) {
        std::vector<std::int64_t> indices(array.type.components);
        std::iota(indices.begin(), indices.end(), std::int64_t{rank} * array.type.components);
        return indices;
      });
    return made;
  };
  Route route{way(1, 0)};
  route.in = way(incoming, route.out.end);
  return route;
}

}  // namespace

Route route_of(const Consignment& consignment, const Space& space, const Backend& backend) {
  const auto& [kind, cargo] = consignment;
  const int incoming = kind == Instruction::Kind::Gather ? space.mesh.communicator().size() : 1;
  Route route = kind == Instruction::Kind::Exchange ? face_route(cargo, space, backend)
                                                    : uniform_route(cargo, incoming);
  // Both ways were made from the array to the mailbox.
  for (std::vector<Mover::Move>& moves : route.in.moves)
    for (auto& [from, to] : moves) std::swap(from, to);
  return route;
}

}  // namespace opflow
