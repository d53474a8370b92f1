// How a case is solved: in steps as [time] says, or as [steady] does.
#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// For a case that has a [steady] table.
SolverOptions read_steady(const Entry& root);

/// Sets the method, the step size and the end of `problem`, whose law has been read.
void read_time(const Entry& root, TypeChecks& checked, Case::Impl& problem);

}  // namespace opflow
