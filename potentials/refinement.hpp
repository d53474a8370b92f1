#pragma once

#include <opflow/potentials/parametrization.hpp>

namespace opflow::potentials {

/// Panels on which quadrature by expansion is accurate, curve by curve and by rising parameter:
/// - they follow their curves to `tolerance`, and none is larger than `largest_size`;
/// - they follow the curves' data to `data_tolerance`;
/// - neighbours differ by a factor of at most two;
/// - the disks of expansion fit in the bends, and are clear of all other panels;
/// - no panel is too large for the fine rule, as seen from another's centres.
/// Throws an InputError where no refinement would do.
std::vector<Panel> refine(std::span<const Parametrization> curves, double largest_size, double tolerance,
                          double data_tolerance = 1);

/// Reverses the curves that have the interior on their right.
void orient(std::vector<Panel>& panels);

}  // namespace opflow::potentials
