#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// Refuses unknown keys in [time].
void check_time_keys(const Entry& root);

/// Sets the method, the step size and the end of `problem`, whose law has been read.
void read_time(const Entry& root, TypeChecks& checked, Case::Impl& problem);

}  // namespace opflow
