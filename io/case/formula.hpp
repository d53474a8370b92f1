#pragma once

#include <opflow/io/case/entry.hpp>

namespace opflow {

/// The value of a string of arithmetic on numbers, such as "1/3" or "2 * pi", which no decimal gives exactly.
double evaluate_formula(const Entry& entry);

}  // namespace opflow
