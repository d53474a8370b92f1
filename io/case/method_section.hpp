#pragma once

#include <opflow/io/case/type_checks.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/stepping/method.hpp>

namespace opflow {

/// The method of a case that has a [time] table, with its after_stage. Terms that the method takes
/// implicitly move into it from `law`.
Method read_method(const Entry& root, TypeChecks& checked, ConservationLaw& law);

}  // namespace opflow
