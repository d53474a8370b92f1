#include <opflow/models/model.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/types/inference.hpp>
#include <opflow/models/demands.hpp>
#include <opflow/models/extra_fields.hpp>
#include <opflow/models/open_conditions.hpp>
#include <opflow/models/point_sources.hpp>
#include <opflow/solver/laws/flux_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/sponge.hpp>

namespace opflow {
namespace {

Settings settings_of(const Model::Values& values) {
  Settings settings;
  for (const auto& entry : values) settings.emplace(entry.first, Setting{});
  return settings;
}

void check_blanks(const std::vector<Blank>& blanks, const Model::Values& values, int dimension,
                  bool on_boundary) {
  for (const Blank& blank : blanks) {
    if (!values.contains(blank.name)) continue;
    const Expr& value = values.at(blank.name);
    Type type = known_type(on_boundary ? interior(value) : value);
    if (type.shape) type.shape = canonical(*type.shape, dimension);
    check_blank(blank, value, type, on_boundary);
  }
}

Blueprint blueprint_for(const std::string& name, int dimension, const Model::Values& parameters,
                        const Model::Options& options, const Place& place) {
  const PlaceScope scope(place);
  Settings settings = settings_of(parameters);
  for (const auto& [option, choice] : options) settings[option] = {choice};
  Blueprint blueprint(name, dimension, std::move(settings));
  for (const Blank& blank : blueprint.parameters())
    if (options.contains(blank.name))
      throw InputError(place, fmt::format("'{}' is not an option", blank.name),
                       "give it as an expression, among the parameters");
  check_blanks(blueprint.parameters(), parameters, dimension, /*on_boundary=*/false);
  return blueprint;
}

}  // namespace

struct Model::Impl {
  /// `data` must outlive the result.
  Filling filling(const Values& data, const Place& where, const Boundaries& boundaries = {}) const {
    const auto value = [&](const Blank& blank) -> std::optional<Expr> {
      const Values& values = blank.is_parameter ? parameters : data;
      return values.contains(blank.name) ? std::optional(values.at(blank.name)) : std::nullopt;
    };
    return {value, [boundaries] { return boundaries; }, where};
  }

  void check_fields(const Values& values) const {
    const std::vector<std::string> names = names_of(blueprint.fields());
    for (const auto& [name, value] : values)
      if (std::ranges::count(names, name) == 0)
        throw InputError(current_place(),
                         fmt::format("the model '{}' has no field '{}'", blueprint.name(), name),
                         suggest(name, names));
  }

  Recipe recipe(const Condition& condition) const {
    auto [boundary, type, data, where] = condition;
    data.erase("sponge");
    const PlaceScope scope(where);
    if (!type.empty()) {
      const Recipe& named = blueprint.condition(type, settings_of(data));
      check_blanks(blueprint.data_of(named), data, blueprint.dimension(), /*on_boundary=*/true);
      return blueprint.fill(named, filling(data, where));
    }
    check_fields(data);
    return {.states = data};
  }

  Blueprint blueprint;
  Values parameters;
  Place place;
  Values extra_flux = {};
};

Model::Model(const std::string& name, int dimension, Values parameters, const Options& options,
             const Place& place)
    : impl_(std::make_shared<Impl>(
          Impl{blueprint_for(name, dimension, parameters, options, place), std::move(parameters), place})) {}

Model Model::with_fields(const std::vector<Expr>& fields, const Values& flux) const {
  const std::vector<std::string> names = names_of(fields, name_of);
  for (const auto& [name, e] : flux)
    if (std::ranges::count(names, name) == 0)
      throw InputError(e.place(), fmt::format("'{}' is none of the added fields", name),
                       suggest(name, names));
  Impl impl = *impl_;
  for (const Expr& field : fields)
    add_extra_fields(impl.blueprint, {{name_of(field), known_type(field).shape.value_or(Shape{}),
                                       flux.contains(name_of(field)), field.place()}});
  impl.extra_flux.insert(flux.begin(), flux.end());
  Model extended = *this;
  extended.impl_ = std::make_shared<Impl>(std::move(impl));
  return extended;
}

ConservationLaw Model::law(const std::vector<Condition>& conditions, const Terms& added) const {
  std::vector<Recipe> recipes;
  std::vector<Boundaries::Condition> states;
  for (const Condition& condition : conditions) {
    const Values& given = recipes.emplace_back(impl_->recipe(condition)).states;
    states.emplace_back(condition.boundary, NamedExprs(given.begin(), given.end()), condition.place);
  }
  ConservationLaw law = impl_->blueprint.filled_law(impl_->filling({}, impl_->place, Boundaries(states)));
  for (const Expr& field : law.fields)  // Added to the model's own term, a scalar would no longer show.
    if (const auto term = added.rhs.find(name_of(field)); term != added.rhs.end())
      refuse_scalar_for_tensor(term->second, field);
  law.flux.insert(impl_->extra_flux.begin(), impl_->extra_flux.end());
  add_terms(law, added.rhs, added.viscous_flux);
  Values sponges;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const auto& [boundary, type, data, place] = conditions[i];
    if (!type.empty()) add_boundary_fluxes(law, boundary, recipes[i]);
    if (is_open_condition(type)) law.model.open_boundaries.insert(boundary);
    if (data.contains("sponge")) sponges.emplace(boundary, annotate({data.at("sponge"), place}, Type()));
  }
  add_sponges(law, sponges);
  return law;
}

Model::Values Model::sources(const std::vector<Source>& all) const {
  const Blueprint& blueprint = impl_->blueprint;
  for (const auto& [kind, value, at, place] : all) {
    const PlaceScope scope(place);
    check_blanks({datum_of_source(blueprint, kind)}, {{kind, value}}, blueprint.dimension(),
                 /*on_boundary=*/false);
  }
  const Values no_data;
  return source_terms(blueprint, all, impl_->filling(no_data, impl_->place));
}

Expr Model::operator[](const std::string& name) const {
  const Blueprint& blueprint = impl_->blueprint;
  std::vector<std::string> known = names_of(blueprint.fields());
  if (const auto field = std::ranges::find(known, name); field != known.end())
    return blueprint.fill(blueprint.law.fields.at(field - known.begin()), impl_->filling({}, impl_->place));
  if (blueprint.quantities.contains(name))
    return blueprint.fill(blueprint.quantities.at(name), impl_->filling({}, impl_->place));
  for (const auto& entry : blueprint.quantities) known.push_back(entry.first);
  throw InputError(impl_->place, fmt::format("the model '{}' has no quantity '{}'", blueprint.name(), name),
                   suggest(name, known));
}

NamedExprs Model::state(const Values& values, const Place& place) const {
  const Blueprint& blueprint = impl_->blueprint;
  const PlaceScope scope(place);
  Values given = values;
  if (blueprint.is_primitive(settings_of(values))) {
    check_blanks(blueprint.data_of(blueprint.primitive), values, blueprint.dimension(),
                 /*on_boundary=*/false);
    given = blueprint.fill(blueprint.primitive, impl_->filling(values, place)).states;
  }
  impl_->check_fields(given);
  given.insert(blueprint.auxiliary.begin(), blueprint.auxiliary.end());
  NamedExprs state;
  for (const auto& [name, shape] : blueprint.fields()) {
    if (!given.contains(name))
      throw InputError(place, fmt::format("the field '{}' has no value", name),
                       "give one for each of " + quoted_list(names_of(blueprint.fields())));
    state.emplace_back(name, in_shape(given.at(name), shape));
  }
  return state;
}

}  // namespace opflow
