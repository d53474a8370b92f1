#include <opflow/models/point_sources.hpp>

#include <fmt/core.h>

#include <opflow/core/base/names.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>

namespace opflow {

Blank datum_of_source(const Blueprint& blueprint, const std::string& kind) {
  if (blueprint.sources.contains(kind)) return blueprint.data_of(blueprint.sources.at(kind)).at(0);
  throw InputError(current_place(), fmt::format("the model '{}' has no source '{}'", blueprint.name(), kind),
                   blueprint.sources.empty() ? "add point_source() to the rhs of a field"
                                             : suggest(kind, names_of(blueprint.sources)));
}

// The datum is the sum of all deltas, which a material then scales node by node, as it does the other terms
// of the rate. Its value at the point would break reciprocity wherever it varies within the element.
ConservationLaw::Table source_terms(const Blueprint& blueprint, const std::vector<Model::Source>& sources,
                                    const Filling& parameters) {
  const auto with_datum = [&](const Expr& datum, const Place& place) {
    const auto value = [&parameters, datum](const Blank& blank) {
      return blank.is_parameter ? parameters.value(blank) : datum;
    };
    return Filling{value, parameters.boundaries, place};
  };
  ConservationLaw::Table by_kind, by_field;
  for (const auto& [kind, value, at, place] : sources) {
    const PlaceScope scope(place);
    const Expr in_its_shape =
        blueprint.fill(datum_of_source(blueprint, kind).input, with_datum(value, place));
    blueprint.fill(blueprint.sources.at(kind),
                   with_datum(value, place));  // The sum would hide a fault of one.
    add_term(by_kind, kind, point_source(in_its_shape, at));
  }
  for (const auto& [kind, sum] : by_kind)
    for (const auto& [field, term] :
         blueprint.fill(blueprint.sources.at(kind), with_datum(sum, sum.place())).states)
      add_term(by_field, field, term);
  return by_field;
}

}  // namespace opflow
