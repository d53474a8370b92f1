// The mesh, as programs see it.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// In plain order.
std::vector<double> mesh_values(const Space& space, const kernel::MeshArray& what);

/// `space` must outlive it.
Target target_of(const Space& space);

/// Throws an InputError if the expressions name a boundary or a region that the mesh lacks, or take an
/// exterior value on a boundary face that has no condition or two.
void check_against_mesh(const NamedExprs& results, const Mesh& mesh);

/// The numbers of a boundary's faces.
const std::vector<std::int64_t>& boundary_faces(const Mesh& mesh, const std::string& name,
                                                const Place& place = {});

}  // namespace opflow
