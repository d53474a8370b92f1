#include <opflow/core/mesh/halo.hpp>

#include <algorithm>

#include <opflow/core/base/peers.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

std::vector<std::uint64_t> ghost_numbers(
    const Mesh& mesh, int count, const std::function<void(std::int64_t, std::span<std::uint64_t>)>& fill) {
  using Numbers = std::vector<std::uint64_t>;
  if (mesh.communicator().size() == 1) return {};
  const std::vector<Neighbour>& neighbours = mesh.halo().neighbours;
  const auto lists = std::make_shared<std::vector<std::array<Numbers, 2>>>(neighbours.size());
  std::vector<Message> outgoing, incoming;
  for (std::size_t i = 0; i < neighbours.size(); ++i) {
    auto& [sent, received] = (*lists)[i];
    sent.resize(neighbours[i].own.size() * count);
    for (std::size_t k = 0; k < neighbours[i].own.size(); ++k)
      fill(neighbours[i].own[k].element, std::span(sent).subspan(k * count, count));
    received.resize(neighbours[i].ghosts.size() * count);
    outgoing.push_back({neighbours[i].rank, std::as_writable_bytes(std::span(sent))});
    incoming.push_back({neighbours[i].rank, std::as_writable_bytes(std::span(received))});
  }
  mesh.communicator().impl().transfer({outgoing, incoming, lists});
  Numbers numbers(static_cast<std::size_t>(mesh.halo().ghosts) * count);
  for (std::size_t i = 0; i < neighbours.size(); ++i)
    for (std::size_t k = 0; k < neighbours[i].ghosts.size(); ++k)
      std::copy_n(&(*lists)[i][1][k * count], count,
                  &numbers[(neighbours[i].ghosts[k].element - mesh.element_count()) * count]);
  return numbers;
}

}  // namespace opflow
