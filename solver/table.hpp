// Functions that are known by a table of values.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

/// Interpolates `values` over `arguments` linearly, for each entry of `at`. Beyond the first and the last
/// argument it keeps their values. The arguments must rise.
Expr table(std::vector<double> arguments, std::vector<double> values, const Arg& at);

OPFLOW_END_API
