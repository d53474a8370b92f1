// Which iterations touch the same entries, and in what order. A set about two iterations has the indices of
// the second one primed.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

/// The iterations of a use, with names for the entry that each touches. An indirect subscript may be
/// anything.
Set touched(const Nest& nest, const Use& use);
/// The name of that entry's subscript.
Affine entry_on(std::size_t axis);

/// The iterations of `writer` that store an entry which the primed ones of `use` touch.
Set meeting(const Nest& nest, const Statement& writer, const Use& use);

/// Primes all indices.
Set primed(const Nest& nest, const Set& set);
/// Of a set about the second iteration alone.
Set unprimed(const Set& set);
/// Where both iterations agree in these.
Set agreeing(const Names& indices);
/// Where the first comes earlier in the last of `loops`, and they agree in the others.
Set carried_by(std::span<const Loop> loops);
/// The same, where the first iteration comes later.
Set later_in(std::span<const Loop> loops);
/// The iterations of `read` that are the primed ones of `pairs`.
Set readers_in(const Nest& nest, const Set& pairs, const Use& read);
/// Where statement a's iteration comes before the primed one of statement b.
Set precedes(const Nest& nest, std::size_t a, std::size_t b, std::vector<Loop> Statement::* order);

/// Iterations of two statements that touch one entry, which one of them writes.
struct Conflict {
  std::size_t first;
  std::size_t second;
  Set pairs;
};

/// For each ordered pair of statements in `stretch` that has any.
std::vector<Conflict> conflicts_on(const Nest& nest, const std::string& variable, Stretch stretch);

struct Exposure {
  Use read;
  /// Those of its iterations.
  Set where;
};

/// The reads of entries that no iteration has written before them, among those that agree with them in
/// `scope`. Conditions on data and indirect subscripts turn out for the worst, or if `hopeful` for the best.
/// Only the statements `within` count, if that is given.
std::vector<Exposure> exposed_reads(const Nest& nest, const std::string& variable, const Names& scope = {},
                                    bool hopeful = false, std::optional<Stretch> within = {});

/// Whether a subscript of `use` changes along `index`.
bool moves_with(const Nest& nest, const Use& use, const std::string& index);

}  // namespace opflow::loop
