#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

OPFLOW_BEGIN_API

/// Adds damping layers along open boundaries, to a law that has its conditions and its wave speed. `widths`
/// is keyed by condition. Where one does not give the whole state outside, the layer relaxes each field Q
/// towards its running mean, and the law gains the fields Q_sponge.
void add_sponges(ConservationLaw& law, const ConservationLaw::Table& widths);

/// Completes the fields' initial values with those of their running means, if the law has any.
NamedExprs with_running_means(const ConservationLaw& law, NamedExprs initial);

OPFLOW_END_API
