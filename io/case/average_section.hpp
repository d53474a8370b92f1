#pragma once

#include <opflow/io/case/type_checks.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

/// Reads [average], and declares the means. So only what is read later can use them.
Averaging read_averages(const Entry& root, const Definitions& definitions, TypeChecks& checked);

}  // namespace opflow
