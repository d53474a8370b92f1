#include <opflow/models/extra_fields.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/names.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/transmissive.hpp>

namespace opflow {
namespace {

void require_free_name(const Blueprint& model, const ExtraField& field) {
  const auto refuse_among = [&](const std::vector<std::string>& names, std::string_view what) {
    if (std::ranges::count(names, field.name) > 0)
      throw InputError(field.place, fmt::format("'{}' is {} the model '{}'", field.name, what, model.name()),
                       "list only the fields to add, under names of their own");
  };
  refuse_among(names_of(model.fields()), "a field of");
  refuse_among(names_of(model.parameters(), &Blank::name), "a parameter of");
  refuse_among(names_of(model.data_of(model.primitive), &Blank::name), "a variable of");
  for (const auto& [type, condition] : model.conditions)
    refuse_among(names_of(model.data_of(condition), &Blank::name), "a datum of a condition of");
}

/// Whether the condition brings a state of its own, which may flow in.
bool is_inlet(const ConservationLaw& law, const Recipe& condition) {
  const auto state = condition.states.find(name_of(law.fields.front()));
  return condition.flux.empty() && state != condition.states.end() && fields_in(law, state->second).empty();
}

/// The field continues as the condition's own do, or keeps its value. With a carrier, its concentration does.
Expr default_state(const Blueprint& model, const Recipe& condition, bool is_transmissive, const Expr& field) {
  const Expr state = is_transmissive ? transmissive({.fields = {field}}, model.dimension())[0].second : field;
  const std::optional<Expr>& carrier = model.law.model.carrier;
  const auto outside = carrier ? condition.states.find(name_of(*carrier)) : condition.states.end();
  if (outside == condition.states.end() || outside->second == *carrier) return state;
  return outside->second *
         substitute({{"", state}}, {{name_of(field), concentration(model.law, field)}})[0].second;
}

}  // namespace

void add_extra_fields(Blueprint& model, const std::vector<ExtraField>& fields) {
  ConservationLaw& law = model.law;
  if (!law.positive.empty() && law.positive.front() == law.fields.front())
    law.model.carrier = law.fields.front();
  for (const ExtraField& extra : fields) {
    require_free_name(model, extra);
    const Expr field = model.field(extra.name, extra.shape);
    law.model.extra_fields.push_back(extra.name);
    if (!model.primitive.states.empty())
      model.primitive.states.emplace(extra.name, model.datum(extra.name, extra.shape));
    for (auto& [type, condition] : model.conditions) {
      std::optional<Expr> fallback;
      if (!extra.has_flux || !is_inlet(law, condition))
        fallback = default_state(model, condition, type == "transmissive", field);
      condition.states.emplace(extra.name, model.datum(extra.name, extra.shape, fallback));
    }
  }
}

}  // namespace opflow
