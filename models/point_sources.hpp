#pragma once

#include <opflow/models/blueprint.hpp>
#include <opflow/models/model.hpp>

namespace opflow {

/// The one datum of a kind of source. Throws an InputError, at the current place, if the model has no such
/// kind.
Blank datum_of_source(const Blueprint& blueprint, const std::string& kind);

/// What the sources add to the rates, by field. `parameters` is asked only for those.
ConservationLaw::Table source_terms(const Blueprint& blueprint, const std::vector<Model::Source>& sources,
                                    const Filling& parameters);

}  // namespace opflow
