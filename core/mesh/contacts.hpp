// Where the boundary of a mesh runs into its elements.
#pragma once

#include <opflow/core/mesh/surface.hpp>

namespace opflow {

/// A point of a boundary face that has an element on its outer side too.
struct Contact {
  const Facet* facet;
  Point place;
};

/// At most one for each facet.  Refuses parts that overlap.
std::vector<Contact> find_contacts(const Draft& mesh, const Surface& surface);

/// For each point, whether an element holds it.
std::vector<bool> are_covered(const Draft& mesh, const std::vector<Point>& places);

}  // namespace opflow
