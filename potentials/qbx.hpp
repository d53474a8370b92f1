// The constants of quadrature by expansion. Lengths are in units of a panel's size.
#pragma once

namespace opflow::potentials {

constexpr int kPanelNodes = 16;
/// The Gauss rule that integrates over a panel for the targets near it.
constexpr int kFineNodes = 96;
/// Beyond this distance the panel's own nodes integrate to round-off.
constexpr double kNearDistance = 0.75;

constexpr int kExpansionOrder = 20;
/// From the curve to the centres of expansion.
constexpr double kExpansionRadius = 0.25;
/// An expansion takes all panels within so many radii of its target. It diverges at the ends of what it
/// takes, so it errs by about 4.5^-kExpansionOrder.
constexpr double kExpandedRadii = 5.5;

/// In the user's units. Distances are squared, so lengths must lie between this and its inverse.
constexpr double kLongestLength = 1e150;

/// The most that the phase of a wave may advance along one panel.
constexpr double kLargestPhase = 5;

}  // namespace opflow::potentials
