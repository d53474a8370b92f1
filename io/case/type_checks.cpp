#include <opflow/io/case/type_checks.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/io/case/complex_model.hpp>
#include <opflow/io/case/limits.hpp>
#include <opflow/models/demands.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

/// About how many scalar operations the compiler will make of one node.
std::int64_t operations_of(const Expr& node, const Types& types) {
  const auto shape = [&](const Expr& e) { return types.at(e).type.shape.value_or(Shape{}); };
  if (node.op() == Op::Annotate || node.op() == Op::Expect) return 0;
  const Shape summed = node.op() == Op::Dot ? shape(node.operand(0)) : Shape{};
  return std::int64_t{shape(node).size()} * (summed.rank() > 0 ? summed.extents.back() : 1);
}

void require_within(std::int64_t count, std::int64_t most, std::string_view what, const Expr& e) {
  if (count > most)
    throw InputError(nearest_place(e),
                     fmt::format("the case's expressions come to more than {} {}", most, what),
                     "simplify them, or bring tabulated values in as a data field");
}

Expr repeated(Expr scalar, const Shape& shape, const Place& place) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis)
    scalar = Expr(Op::Stack, std::vector(shape.extents[axis], scalar), {}, place);
  return scalar;
}

}  // namespace

TypeChecks::TypeChecks(const Entry& root, Definitions& definitions, const Mesh& mesh, int order,
                       DType precision)
    : definitions_(definitions),
      context_{.dimension = mesh.dimension(),
               .precision = precision,
               .complete = true,
               .nodes_per_element = most_nodes(mesh, order)} {
  context_.arguments["t"] = {Type(precision, Domain::scalar(), Shape{}), "the time"};
  for (const auto* inputs : {&definitions.fields(), &definitions.parameters(), &definitions.data()}) {
    for (const auto& [name, declared, input] : *inputs) {
      Type type = declared;
      type.dtype = is_complex(declared.dtype.value_or(precision)) ? complex_of(precision) : precision;
      context_.arguments[name] = {type, to_string(input.place())};
      if (!declared.dtype || declared.dtype == type.dtype || inputs == &definitions.data()) continue;
      throw TypeError(input.place(),
                      fmt::format("'{}' is declared as {}, but mesh.precision makes it {}", name,
                                  to_string(*declared.dtype), to_string(*type.dtype)),
                      is_complex(*type.dtype)
                          ? "change the precision, or the declaration"
                          : "change the precision, or leave the dtype out of the declaration");
    }
  }
  if (!is_complex_model(root, definitions, context_)) return;
  for (const auto& field : definitions.fields())
    if (!is_extra(definitions.model()->blueprint().law, field.name))
      context_.arguments.at(field.name).type.dtype = complex_of(precision);
}

Types TypeChecks::types_in(const Expr& e) {
  // Nodes are counted first, since inference needs several times their memory.
  const std::vector<Expr> nodes = postorder({&e, 1});
  require_within(std::ssize(nodes), kMaxOperations, "scalar operations", e);
  visits_ += std::ssize(nodes);
  require_within(visits_, kMaxVisits, "terms, with the lets of each key written out", e);

  Types types = infer_types({{"value", e}}, context_);
  for (const auto& [node, inferred] : types)
    if (seen_.insert(node).second) operations_ += operations_of(node, types);
  require_within(operations_, kMaxOperations, "scalar operations", e);
  return types;
}

Type TypeChecks::type_of(const Expr& e) {
  Type type = types_in(e).at(e).type;
  type.shape = canonical(*type.shape, *context_.dimension);
  return type;
}

Type TypeChecks::real_type_of(const Expr& e) {
  Type type = type_of(e);
  require_real(e, type, "this value");
  return type;
}

bool TypeChecks::is_complex_field(const std::string& name) const {
  return is_complex(*context_.arguments.at(name).type.dtype);
}

Types TypeChecks::types_for(const std::string& field, const Expr& e) {
  Types types = types_in(e);
  if (is_complex_field(field)) return types;
  const bool is_declared = !definitions_.model() || is_extra(definitions_.model()->blueprint().law, field);
  const std::string declaration =
      fmt::format(R"(, or declare the field as "{}: {}")", field, to_string(complex_of(*context_.precision)));
  require_real(e, types.at(e).type, fmt::format("a value for the field '{}'", field),
               "take its real(), imag() or abs()" + (is_declared ? declaration : ""));
  return types;
}

Expr TypeChecks::as_field(const std::string& field, const Expr& value) const {
  return is_complex_field(field) ? cast({value, nearest_place(value)}, complex_of(*context_.precision))
                                 : value;
}

Expr TypeChecks::expecting(const Expr& value, const Entry& entry, Role role) const {
  return {Op::Expect, {value, definitions_.field_of(entry).input}, role, entry.place()};
}

std::map<std::string, Expr> TypeChecks::terms(std::span<const Entry> entries, Role role) {
  std::map<std::string, Expr> table;
  for (const Entry& entry : entries) {
    const Expr term = definitions_.expression(entry), expected = expecting(term, entry, role);
    refuse_scalars_for_tensors({{entry.name, expected}}, types_for(entry.name, expected));
    table.emplace(entry.name, term);
  }
  return table;
}

std::map<std::string, Expr> TypeChecks::boundary_fluxes(std::span<const Entry> entries) {
  std::map<std::string, Expr> table;
  for (const Entry& entry : entries) {
    const Expr flux = definitions_.expression(entry);
    types_for(entry.name, expecting(interior({flux, entry.place()}), entry, Role::NormalFlux));
    table.emplace(entry.name, flux);
  }
  return table;
}

Boundaries TypeChecks::boundaries() {
  Boundaries conditions = definitions_.boundaries();
  // One state at a time, under its own key's place, so that an error does not blame the whole boundary.
  for (const Expr& condition : conditions.expr().operands()) {
    for (const Expr& state : condition.operands()) {
      const std::string& name = state.attribute().name();
      const Expr& value = state.operand(0);
      const auto field = std::ranges::find(definitions_.fields(), name, &Definitions::Declared::name);
      type_of(exterior(field->input, {{condition.attribute().name(), {{name, value}}, value.place()}}));
      types_for(name, interior({value, value.place()}));
    }
  }
  return conditions;
}

Expr TypeChecks::without_fields(const Entry& entry) {
  Expr value = definitions_.expression(entry);
  const std::vector<std::string> used = input_names({&value, 1});
  for (const Definitions::Declared& other : definitions_.fields())
    if (std::ranges::binary_search(used, other.name))
      entry.fail(fmt::format("the value uses the field '{}', directly or through a let", other.name),
                 "write it with x, y, z, t, parameters and data alone");
  return value;
}

Expr TypeChecks::field_value(const Entry& entry) {
  const Definitions::Declared& field = definitions_.field_of(entry);
  const Expr value = without_fields(entry);
  types_for(entry.name, expecting(value, entry, Role::Value));
  return type_of(value).shape == Shape{} ? repeated(value, *field.type.shape, entry.place()) : value;
}

std::map<std::string, Expr> TypeChecks::field_values(const Entry& table) {
  const ModelSection* model = definitions_.model();
  if (model && model->is_primitive(table)) {
    const Blueprint& blueprint = model->blueprint();
    for (const Blank& blank : blueprint.data_of(blueprint.primitive)) {
      if (const Entry* entry = table.find(blank.name)) {
        without_fields(*entry);
        check_blank(*entry, blank, /*on_boundary=*/false);
      }
    }
    return blueprint.fill(blueprint.primitive, definitions_.filling(table)).states;
  }
  std::map<std::string, Expr> values;
  for (const Entry& entry : table.table()) values.emplace(entry.name, field_value(entry));
  return values;
}

void TypeChecks::check_blank(const Entry& entry, const Blank& blank, bool on_boundary) {
  const Expr value = definitions_.expression(entry);
  const Expr placed = on_boundary ? interior({value, entry.place()}) : value;
  const bool is_field = is_extra(definitions_.model()->blueprint().law, blank.name);
  const Type type = is_complex_field(is_field ? blank.name : definitions_.fields().front().name)
                        ? type_of(placed)
                        : real_type_of(placed);
  entry.checking([&] { opflow::check_blank(blank, definitions_.with_numbers(value), type, on_boundary); });
}

Expr TypeChecks::value_on(const std::string& boundary, const Entry& entry) {
  Expr value = definitions_.expression(entry);
  type_of(on_boundary({value, entry.place()}, boundary));
  return value;
}

void TypeChecks::declare_average(const Entry& entry, const std::string& name, const Expr& value) {
  const Type type = mean_type(value, type_of(value), *context_.precision);
  const Definitions::Declared& mean = definitions_.declare_average(entry, mean_name(name), type);
  context_.arguments[mean.name] = {type, entry.where()};
}

Expr TypeChecks::value(const Entry& entry) {
  Expr value = definitions_.expression(entry);
  type_of(value);
  return value;
}

Expr TypeChecks::volume_value(const Entry& entry) {
  Expr given = value(entry);
  const Domain domain = *type_of(given).domain;
  if (domain.kind > Domain::Kind::Volume || domain.quadrature != 0)
    entry.fail(
        fmt::format("this is on {}, but only values at the nodes of the volume can be taken at a point",
                    to_string(domain)),
        "use the fields themselves; lift() and project() lead back to the nodes");
  return given;
}

Expr TypeChecks::magnitude(const Entry& entry, std::string_view what) {
  Expr value = definitions_.expression(entry);
  check_magnitude(value, real_type_of(interior({value, entry.place()})).shape, what);
  return value;
}

Expr TypeChecks::penalty(const Entry& entry) {
  check_penalty(definitions_.with_numbers(definitions_.expression(entry)));
  return magnitude(entry, "penalty");
}

Expr TypeChecks::shock_indicator(const Entry& entry, const ConservationLaw& law) {
  Expr value = definitions_.expression(entry);
  check_shock_indicator(law, value, real_type_of(value));
  return value;
}

Expr TypeChecks::constraint(const Entry& entry, const ConservationLaw& law) {
  Expr value = definitions_.expression(entry);
  check_constraint(law, value, real_type_of(value));
  return value;
}

}  // namespace opflow
