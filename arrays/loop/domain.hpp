// The text of a kernel's domain, in isl's notation.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

struct IndexDomain {
  Names indices;
  Names parameters;
  Set points;

  /// Reads any number of sets such as "{[i,j]: 0 <= i,j < n}". Parameters need no declaration.
  IndexDomain(std::string_view text, const Place& place);

  /// Where a statement with these indices runs. Another loop that is empty does not keep it from running.
  Set over(const Names& used, const Place& place) const;
};

/// Constraints such as "n > 0 and n mod 4 = 0".
Set read_constraints(std::string_view text, const Place& place);

}  // namespace opflow::loop
