#include <opflow/solver/fingerprint.hpp>

#include <numeric>

#include <opflow/core/mesh/blocks.hpp>
#include <opflow/solver/plain_order.hpp>

namespace opflow {
namespace {

std::uint64_t fnv1a(std::span<const std::byte> bytes, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

double as_exact_double(std::uint64_t hash) { return static_cast<double>(hash % (std::uint64_t{1} << 53)); }

/// A term of a sum over rows, in which no two rows can change places or cancel.
std::uint64_t hash_of_row(std::span<const double> values, std::int64_t row) {
  const std::uint64_t hash = fnv1a(std::as_bytes(values), fnv1a(std::as_bytes(std::span(&row, 1))));
  return hash ^ (hash >> 32);
}

}  // namespace

double fingerprint(std::string_view text) { return as_exact_double(fnv1a(std::as_bytes(std::span(text)))); }

double fingerprint(const Field& field, const Mesh& mesh) {
  using enum Domain::Kind;
  const Communicator& ranks = mesh.communicator();
  const Domain::Kind kind = field.type().domain->kind;
  const std::vector<double> values = field.values();
  std::uint64_t sum = 0;
  if (kind == Element || kind == Volume || kind == Faces) {
    const PlainOrder order = plain_order(*field.impl().runtime, field.type());
    std::span<const double> rest = values;
    for (int b = 0; b < std::ssize(mesh.blocks()); ++b) {
      const ElementBlock& block = mesh.blocks()[b];
      if (block.size() == 0) continue;
      const std::size_t width = values.size() / order.points() * order.points_in(b) / block.size();
      for (std::int64_t e = block.first; e < block.end; ++e, rest = rest.subspan(width))
        sum += hash_of_row(rest.first(width), mesh.original_index(e));
    }
  } else if (kind == Boundary || ranks.rank() == 0) {
    sum = hash_of_row(values, ranks.rank());
  }
  const std::vector<std::uint64_t> sums = ranks.all_gather(sum);
  return as_exact_double(std::reduce(sums.begin(), sums.end()));
}

}  // namespace opflow
