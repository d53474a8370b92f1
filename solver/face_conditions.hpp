// Which faces a name stands for, and which condition each face takes.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

/// Sorted. Those between two elements are seen from one side, or from both if the name ends in ":both".
std::vector<std::int64_t> boundary_faces(const Mesh& mesh, const std::string& name);

/// For each face, 1 + the position of its condition, or 0. Errors point at the conditions as they were
/// `written`, which may be left out once checked.
std::vector<double> assign_conditions(const Mesh& mesh, const std::vector<std::string>& names,
                                      std::span<const Expr> written = {});

/// Collective. Whether `condition`, which is one of the checked `boundaries`, holds on any boundary face.
bool takes_boundary_faces(const Mesh& mesh, const Expr& boundaries, const Expr& condition);

/// Collective. Throws an InputError if, among the nodes of an operator, a boundary face has no condition or
/// two, a condition is on a periodic side, or a seam would become a boundary that no condition names.
void check_conditions(const std::vector<Expr>& nodes, const Mesh& mesh);

}  // namespace opflow
