#include <opflow/models/blueprint.hpp>

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/models/templates.hpp>
#include <opflow/solver/laws/flux_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/state_checks.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>
#include <opflow/solver/laws/transmissive.hpp>

namespace opflow {
namespace {

using Table = ConservationLaw::Table;

/// `given` may have the names of `blanks` and of `others`, and must have those without a fallback.
void check_settings(const Settings& given, const std::vector<Blank>& blanks, std::vector<std::string> others,
                    const std::string& owner) {
  for (const Blank& blank : blanks) others.push_back(blank.name);
  for (const auto& [name, setting] : given)
    if (std::ranges::count(others, name) == 0)
      throw InputError(setting.place, fmt::format("{} takes no '{}'", owner, name),
                       others.empty() ? "remove it" : suggest(name, others));
  for (const Blank& blank : blanks)
    if (!blank.fallback && !given.contains(blank.name))
      throw InputError(current_place(), fmt::format("{} needs a value for '{}'", owner, blank.name),
                       fmt::format("give it as a {}; the names that it takes are {}",
                                   blank.shape == Shape{} ? "scalar" : "vector", quoted_list(others)));
}

}  // namespace

Blueprint::Blueprint(std::string name, int dimension, Settings settings)
    : name_(std::move(name)), dimension_(dimension), settings_(std::move(settings)) {
  const models::Template write = models::find_template(name_);
  require_dimension(1, 3);
  write(*this);
  if (law.wave_speed && !conditions.contains("transmissive"))
    conditions.emplace("transmissive", transmissive_condition());
  check_settings(settings_, parameters(), options_, fmt::format("the model '{}'", name_));
}

void Blueprint::require_dimension(int least, int most) const {
  if (dimension_ >= least && dimension_ <= most) return;
  throw InputError(current_place(), fmt::format("the model '{}' has no {}-D form", name_, dimension_),
                   least == most ? fmt::format("use a {}-D mesh", least)
                                 : fmt::format("use a mesh of {} to {} dimensions", least, most));
}

Expr Blueprint::field(const std::string& name, const Shape& shape) {
  fields_.emplace_back(name, shape);
  return law.fields.emplace_back(input(name, Type(Domain::volume(), shape)));
}

Expr Blueprint::parameter(const std::string& name, const Shape& shape, std::optional<Expr> fallback,
                          Demand demand) {
  Expr blank = add_blank({name, shape, std::move(fallback), demand, /*is_parameter=*/true, 0});
  quantities.emplace(name, blank);
  return blank;
}

Expr Blueprint::datum(const std::string& name, const Shape& shape, std::optional<Expr> fallback,
                      Demand demand) {
  return add_blank({name, shape, std::move(fallback), demand, /*is_parameter=*/false, 0});
}

Expr Blueprint::add_blank(Blank blank) {
  blank.input = Expr(Op::Input, {}, fmt::format("(blank {})", blanks_.size()), {});
  return blanks_.emplace_back(std::move(blank)).input;
}

Expr Blueprint::deferred(std::vector<Expr> operands, std::function<Expr(Filled)> finish) {
  Expr stand_in(Op::Input, {}, fmt::format("(deferred {})", deferred_.size()), {});
  deferred_.emplace(stand_in, Deferred{std::move(operands), std::move(finish)});
  return stand_in;
}

Expr Blueprint::rate_of(const Expr& blank) {
  return deferred({blank}, [name = std::ranges::find(blanks_, blank, &Blank::input)->name](Filled value) {
    if (std::ranges::count(input_names(value), "t") > 0) return tangent(value[0], t(), 1);
    throw InputError(nearest_place(value[0]),
                     fmt::format("'{}' acts by its changes in time, but this has none", name),
                     "give a formula of t that starts from 0");
  });
}

std::vector<Expr> Blueprint::nodes_of(std::span<const Expr> roots) const {
  return postorder(roots, [&](const Expr& e) -> std::span<const Expr> {
    return deferred_.contains(e) ? std::span(deferred_.at(e).operands) : e.operands();
  });
}

bool Blueprint::offer(const std::string& name) {
  if (!is_set(name)) options_.push_back(name);
  return is_set(name);
}

std::string Blueprint::option(const std::string& name, const std::vector<std::string>& choices) {
  options_.push_back(name);
  if (!is_set(name)) return choices.front();
  const auto& [choice, place] = settings_.at(name);
  if (choice.empty())
    throw InputError(place, fmt::format("'{}' is an option, and takes a name", name),
                     fmt::format("give one of {}; in C++, among the options that follow the parameters",
                                 quoted_list(choices)));
  if (std::ranges::count(choices, choice) == 0)
    throw InputError(place, fmt::format("'{}' is not a choice for '{}'", choice, name),
                     suggest(choice, choices));
  return choice;
}

bool Blueprint::offer_two_point_flux(Table flux) {
  if (option("volume_flux", {"entropy_stable", "central"}) == "central") return false;
  law.two_point_flux = std::move(flux);
  law.quadrature = Domain::kAutomaticQuadrature;
  return true;
}

Table Blueprint::no_flux() const {
  Table zeros;
  for (const auto& [name, shape] : fields_) zeros.emplace(name, in_shape(0.0, shape));
  return zeros;
}

Recipe Blueprint::transmissive_condition() const {
  const NamedExprs states = transmissive(law, dimension_);
  return {
      .states = {states.begin(), states.end()},
      .remedy = "a steady flow has no initial value for 'transmissive' to keep; use a condition with data"};
}

std::vector<Blank> Blueprint::parameters() const {
  std::vector<Blank> found;
  std::ranges::copy_if(blanks_, std::back_inserter(found), &Blank::is_parameter);
  return found;
}

std::vector<Blank> Blueprint::data_of(const Recipe& recipe) const {
  std::vector<Expr> roots;
  for (const Table* table : {&recipe.states, &recipe.flux, &recipe.viscous_flux})
    for (const auto& entry : *table) roots.push_back(entry.second);
  const std::vector<Expr> used = nodes_of(roots);
  std::vector<Blank> found;
  std::ranges::copy_if(blanks_, std::back_inserter(found), [&](const Blank& blank) {
    return !blank.is_parameter && std::ranges::count(used, blank.input) > 0;
  });
  return found;
}

const Recipe& Blueprint::condition(const std::string& type, const Settings& data) const {
  const auto found = conditions.find(type);
  if (found == conditions.end())
    throw InputError(current_place(),
                     fmt::format("the model '{}' has no boundary condition '{}'", name_, type),
                     suggest(type, names_of(conditions)));
  if (refusals.contains(type))
    throw InputError(current_place(), refusals.at(type).first, refusals.at(type).second);
  check_settings(data, data_of(found->second), {}, fmt::format("the condition '{}'", type));
  return found->second;
}

bool Blueprint::is_primitive(const Settings& values) const {
  const std::vector<Blank> variables = data_of(primitive);
  const bool any = std::ranges::any_of(variables, [&](const Blank& variable) {
    return values.contains(variable.name) && !primitive.states.contains(variable.name);
  });
  if (any) check_settings(values, variables, {}, "a state in primitive variables");
  return any;
}

Expr Blueprint::fill_blank(const Blank& blank, const Filling& filling) const {
  const std::optional<Expr> given = filling.value(blank);
  const Expr value = given ? *given : fill(*blank.fallback, filling);
  if (blank.shape.rank() < 2) return in_shape(value, blank.shape);
  // A scalar stands for the same in all directions.
  const PlaceScope scope(nearest_place(value));
  const bool is_scalar = known_type(interior(value)).shape == Shape{};
  return is_scalar ? value * identity(dimension_) : annotate(value, blank.shape);
}

Expr Blueprint::fill(const Expr& e, const Filling& filling) const {
  std::unordered_map<Expr, Expr> filled;
  for (const Expr& node : nodes_of({&e, 1})) {
    if (const auto blank = std::ranges::find(blanks_, node, &Blank::input); blank != blanks_.end()) {
      filled.emplace(node, fill_blank(*blank, filling));
    } else if (deferred_.contains(node)) {
      const PlaceScope scope(filling.place);
      const auto& [operands, finish] = deferred_.at(node);
      filled.emplace(node, finish(mapped(operands, [&](const Expr& operand) { return filled.at(operand); })));
    } else if (node.op() == Op::Boundaries) {
      filled.emplace(node, filling.boundaries().expr());
    } else {
      std::vector<Expr> operands(node.operands().begin(), node.operands().end());
      for (Expr& operand : operands) operand = filled.at(operand);
      filled.emplace(node, Expr(node.op(), std::move(operands), node.attribute(), filling.place));
    }
  }
  return filled.at(e);
}

Table Blueprint::fill(const Table& table, const Filling& filling) const {
  Table filled;
  for (const auto& [name, e] : table) filled.emplace(name, fill(e, filling));
  return filled;
}

Recipe Blueprint::fill(const Recipe& recipe, const Filling& filling) const {
  return {fill(recipe.states, filling), fill(recipe.flux, filling), fill(recipe.viscous_flux, filling),
          recipe.remedy};
}

ConservationLaw Blueprint::filled_law(const Filling& filling) const {
  ConservationLaw filled = law;
  for (std::vector<Expr>* list : {&filled.fields, &filled.positive})
    for (Expr& e : *list) e = fill(e, filling);
  for (Table* table :
       {&filled.flux, &filled.numerical_flux, &filled.viscous_flux, &filled.rhs, &filled.two_point_flux,
        &filled.model.nonconservative, &filled.model.nonconservative_products, &filled.model.subcell_flux,
        &filled.model.face_flux})
    *table = fill(*table, filling);
  for (std::optional<Expr>* value : {&filled.wave_speed, &filled.diffusivity, &filled.shock_indicator})
    if (*value) *value = fill(**value, filling);
  filled.boundaries = filling.boundaries();
  filled.model.wave_speed = filled.wave_speed;
  filled.model.flux = filled.flux;
  filled.model.two_point_flux = filled.two_point_flux;
  if (auto& potential = filled.model.potential)
    for (Expr* value : {&potential->height, &potential->weight}) *value = fill(*value, filling);
  for (ModelTraits::Bound& bound : filled.model.bounds) {
    bound.value = fill(bound.value, filling);
    if (const auto number = constant_value(bound.value); number && *number < bound.least)
      throw out_of_bound(bound, *number);
  }
  for (const Blank& blank : parameters())
    if (blank.demand != Demand::None && is_set(blank.name))
      filled.model.bounds.push_back(
          {blank.name, fill_blank(blank, filling), blank.demand == Demand::AboveOne ? 1.0 : 0.0});
  return filled;
}

Expr in_shape(const Expr& value, const Shape& shape) {
  const PlaceScope scope(nearest_place(value));
  Expr zeros = 0.0;
  for (const int extent : std::views::reverse(shape.extents)) zeros = stack(std::vector(extent, zeros));
  return shape == Shape{} ? annotate(value, shape) : value - zeros;
}

void add_terms(ConservationLaw& law, const Table& rhs, const Table& viscous_flux) {
  const Table own_viscous_flux = law.viscous_flux;
  for (const auto& [name, term] : viscous_flux) add_term(law.viscous_flux, name, term);
  add_sources(law, rhs);
  if (law.viscous_flux != own_viscous_flux) law.diffusivity.reset();  // The estimate sees both viscosities.
}

void add_boundary_fluxes(ConservationLaw& law, const std::string& boundary, const Recipe& condition) {
  law.model.remedies.emplace(boundary, condition.remedy);
  for (const auto& entry : condition.flux) law.boundary_flux[boundary].insert(entry);
  for (const auto& entry : condition.viscous_flux)
    if (law.viscous_flux.contains(entry.first)) law.boundary_viscous_flux[boundary].insert(entry);
}

}  // namespace opflow
