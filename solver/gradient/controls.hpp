// What a gradient is taken by.
#pragma once

#include <opflow/solver/gradient/gradient.hpp>

namespace opflow {

/// The control that stands for a field's initial values.
std::string initial_control(const std::string& field);

/// Throws an InputError for a control that does not exist, or whose gradient could only be zero. Warns of one
/// that moves a jump.
void check_controls(const std::vector<std::string>& controls, const ForwardProblem& problem,
                    const Objective& objective, const Place& place);

/// Throws a TypeError for a kernel or a host function that the gradient would pass through, but that has no
/// adjoint. The backward sweep would find that too, but only after the whole forward run.
void require_adjoints(const std::vector<std::string>& controls, const ForwardProblem& problem,
                      const Objective& objective, const State& like, const Fields& arguments);

}  // namespace opflow
