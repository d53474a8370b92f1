#pragma once

#include <opflow/core/types/inference.hpp>
#include <opflow/io/case/definitions.hpp>

namespace opflow {

/// Whether the case has a model without waves, such as Helmholtz's, and gives it anything complex. The
/// model's fields are then complex. In `context` they are real.
bool is_complex_model(const Entry& root, Definitions& definitions, const TypeContext& context);

}  // namespace opflow
