// Checks of a law's settings that need no mesh. Errors point at the value that is at fault.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// Whether it has a viscous flux, but neither a flux nor a source with terms on faces.
bool only_diffuses(const ConservationLaw& law);

/// A wave speed, a diffusivity or a penalty is a scalar, and no negative number. `shape` may be unknown.
void check_magnitude(const Expr& value, const std::optional<Shape>& shape, std::string_view what);
/// A penalty that is a plain number is above 0.
void check_penalty(const Expr& penalty);
/// Those two for the law, as far as its types are known.
void check_magnitudes(const ConservationLaw& law);

// In these two, parts of `type` may be unknown.

/// An indicator is a value of the fields on the volume.
void check_shock_indicator(const ConservationLaw& law, const Expr& value, const Type& type);
/// A member of `positive` is also a scalar, and takes the fields only at the point itself.
void check_constraint(const ConservationLaw& law, const Expr& value, const Type& type);
/// Those two for the law.
void check_shock_settings(const ConservationLaw& law);

/// Warns of what the rest of the law leaves without effect. `place_of` tells where a member was set, and is
/// empty for one that a model has set.
void warn_of_idle_settings(const ConservationLaw& law,
                           const std::function<std::string(const std::string& member)>& place_of);

}  // namespace opflow
