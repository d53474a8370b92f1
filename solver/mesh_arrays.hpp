// The mesh, as programs see it.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow {

struct Location;

/// In plain order.
std::vector<double> mesh_values(const Space& space, const kernel::MeshArray& what);

/// Collective. Throws an InputError if a tensor element is sound, but what this order makes of it is not.
void refuse_folds(const Space& space);

kernel::Interpolant interpolant_at(const Space& space, const Location& location);

/// `space` must outlive it.
Target target_of(const Space& space);

/// Throws a TypeError for a domain on a mesh, if the space has none.
void require_domain(const Space& space, const Domain& domain, std::string_view place);

/// Throws an InputError if the expressions name a boundary or a region that the mesh lacks, or if their
/// conditions do not fit its faces.
void check_against_mesh(const NamedExprs& results, const Mesh& mesh);

}  // namespace opflow
