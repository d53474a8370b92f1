// How a case is solved: in steps as [time] says, or as [steady] or [eigen] does.
#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// Whether the case has [steady] or [eigen] in the place of [time].
inline bool takes_no_steps(const Entry& root) { return root.find("steady") || root.find("eigen"); }
void read_steady(const Entry& root, Case::Impl& problem);

/// Sets the method, the step size and the end of `problem`, whose law has been read.
void read_time(const Entry& root, TypeChecks& checked, Case::Impl& problem);

}  // namespace opflow
