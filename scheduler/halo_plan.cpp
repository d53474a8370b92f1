#include <opflow/scheduler/halo_plan.hpp>

#include <algorithm>
#include <numeric>

#include <opflow/core/kernel/neighbour_points.hpp>
#include <opflow/core/mesh/halo.hpp>

namespace opflow {
namespace {

using Entries = std::vector<std::int64_t>;

Entries entries_on(const std::vector<SharedFaces>& shared, const HaloPlan::Array& array, const Space& space,
                   const Backend& backend) {
  const std::vector<Segment> segments = backend.segments(array.type);
  Entries entries;
  for (const auto& [element, faces] : shared) {
    const auto [block, slot] = space.slot_of(element);
    const ReferenceElement& reference = space.blocks[block].element;
    const MeetingPoints& rows = kernel::neighbour_points(array.type.extent, reference, reference);
    std::set<int> points;  // Two faces may share a node.
    for (int face = 0; face < reference.faces; ++face)
      if (const auto& own = rows[face * reference.orientations]; (faces >> face & 1U) != 0)
        points.insert(own.begin(), own.end());
    for (const int point : points)
      for (const int component : array.components)
        entries.push_back(segments[block].indexing(slot, point, component));
  }
  return entries;
}

}  // namespace

HaloPlan::HaloPlan(Instruction::Kind collective, std::vector<Array> travelling, const Space& space,
                   const Backend& backend)
    : kind(collective), arrays(std::move(travelling)) {
  const auto add_message = [&](Direction& direction, int rank, const auto& entries_of) {
    const std::size_t first = direction.end;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const std::size_t size = size_of(arrays[i].type.dtype);
      for (const std::int64_t entry : entries_of(arrays[i])) {
        direction.packers[i].moves.push_back({entry, static_cast<std::int64_t>(direction.end / size)});
        direction.end += size;
      }
      direction.end = padded(direction.end);
    }
    direction.messages.push_back({rank, first, direction.end - first});
  };
  const auto lay_out = [&](Direction& direction, std::vector<SharedFaces> Neighbour::* side,
                           int uniform_messages) {
    direction.packers.resize(arrays.size());
    if (kind == Instruction::Kind::Exchange)
      for (const Neighbour& neighbour : space.mesh->halo().neighbours)
        add_message(direction, neighbour.rank,
                    [&](const Array& array) { return entries_on(neighbour.*side, array, space, backend); });
    else
      for (int rank = 0; rank < uniform_messages; ++rank)
        add_message(direction, rank, [&](const Array& array) {
          Entries entries(array.type.components);
          std::iota(entries.begin(), entries.end(), std::int64_t{rank} * array.type.components);
          return entries;
        });
    // The array is much larger than the staging buffer, so it is the one to go through in order.
    for (Packer& packer : direction.packers) std::ranges::sort(packer.moves);
  };
  lay_out(send, &Neighbour::own, 1);
  receive.end = send.end;
  lay_out(receive, &Neighbour::ghosts, kind == Instruction::Kind::Gather ? space.ranks.size() : 1);
  // Both directions were laid out from the array to the staging buffer.
  for (Packer& packer : receive.packers)
    for (auto& [from, to] : packer.moves) std::swap(from, to);
}

}  // namespace opflow
