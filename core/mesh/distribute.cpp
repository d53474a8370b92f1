#include <optional>

#include <opflow/core/base/root.hpp>
#include <opflow/core/mesh/partition.hpp>

namespace opflow {
namespace {

/// On rank 0 it sends each member that it is shown, and on rank `to` it fills that in.
struct Carrier {
  const Communicator& ranks;
  int to;

  template <class List>
  void list(List& entries) const {
    if (ranks.rank() == to)
      entries = receive<List>(ranks, 0);
    else
      send(ranks, to, entries);
  }
  template <class T>
  void value(T& one) const {
    std::vector<T> entries{one};
    list(entries);
    one = entries.at(0);
  }
  void length(auto& entries) const {
    std::size_t size = entries.size();
    value(size);
    entries.resize(size);
  }
};

void carry(ElementTable& elements, const Carrier& carrier) {
  carrier.list(elements.blocks);
  carrier.length(elements.lists);
  for (ElementTable::Lists& lists : elements.lists) {
    carrier.list(lists.vertices);
    carrier.list(lists.nodes);
  }
  carrier.list(elements.vertices);
  carrier.value(elements.geometric_order);
  carrier.value(elements.faces_per_element);
  carrier.value(elements.noise);
}

void carry(MeshData& part, const Carrier& carrier) {
  carrier.value(part.whole);
  carry(part.elements, carrier);
  carrier.value(part.bent_count);
  carrier.list(part.original_indices);
  carrier.list(part.links);
  for (std::vector<Group>* groups :
       {&part.boundaries, &part.interfaces, &part.interface_backs, &part.regions}) {
    carrier.length(*groups);
    for (Group& group : *groups) {
      carrier.list(group.name);
      carrier.list(group.members);
    }
  }
  carrier.length(part.seams);
  for (Seam& seam : part.seams) {
    carrier.value(seam.cause);
    carrier.value(seam.place);
    carrier.list(seam.boundaries);
  }
  carrier.length(part.loose_faces);
  for (LooseFace& face : part.loose_faces) {
    carrier.list(face.name);
    carrier.value(face.place);
  }
  carrier.value(part.halo.ghosts);
  carrier.length(part.halo.neighbours);
  for (Neighbour& neighbour : part.halo.neighbours) {
    carrier.value(neighbour.rank);
    carrier.list(neighbour.own);
    carrier.list(neighbour.ghosts);
  }
}

}  // namespace

Mesh distribute(const Communicator& ranks, const std::function<Mesh()>& make) {
  if (ranks.size() == 1) return make();
  std::optional<Mesh> whole;
  std::optional<Cutter> cutter;
  on_root(ranks, [&] {
    whole = make();
    cutter.emplace(whole->data(), assign_parts(*whole, ranks.size()), ranks.size());
  });

  MeshData part;
  if (!cutter) carry(part, {ranks, ranks.rank()});
  for (int rank = ranks.size() - 1; cutter && rank >= 0; --rank) {
    part = cutter->take(rank);
    if (rank > 0) carry(part, {ranks, rank});
  }
  part.communicator = ranks;
  return Mesh(std::move(part));
}

}  // namespace opflow
