#include <opflow/io/case/type_checks.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/models/demands.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/require_real.hpp>

namespace opflow {
namespace {

Expr repeated(Expr scalar, const Shape& shape, const Place& place) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis)
    scalar = Expr(Op::Stack, std::vector(shape.extents[axis], scalar), {}, place);
  return scalar;
}

}  // namespace

TypeChecks::TypeChecks(Definitions& definitions, ElementShape element, int order, DType precision)
    : definitions_(definitions),
      context_{.dimension = element.dimension(),
               .precision = precision,
               .complete = true,
               .nodes_per_element = element.nodes(order)} {
  context_.arguments["t"] = {Type(precision, Domain::scalar(), Shape{}), "the time"};
  for (const auto* inputs : {&definitions.fields(), &definitions.parameters(), &definitions.data()}) {
    for (const auto& [name, declared, input] : *inputs) {
      Type type = declared;
      type.dtype = precision;
      context_.arguments[name] = {type, to_string(input.place())};
      if (declared.dtype.value_or(precision) == precision) continue;
      throw TypeError(input.place(),
                      fmt::format("'{}' is declared as {}, but mesh.precision makes it {}", name,
                                  to_string(*declared.dtype), to_string(precision)),
                      "change the precision, or leave the dtype out of the declaration");
    }
  }
}

Type TypeChecks::type_of(const Expr& e) const {
  Type type = work_.infer(e, context_).at(e).type;
  require_real(e, type, "a value in a case");
  type.shape = canonical(*type.shape, *context_.dimension);
  return type;
}

void TypeChecks::expect(const Expr& value, const Entry& entry, Role role) const {
  type_of(Expr(Op::Expect, {value, definitions_.field_of(entry).input}, role, entry.place()));
}

std::map<std::string, Expr> TypeChecks::terms(std::span<const Entry> entries, Role role) {
  std::map<std::string, Expr> table;
  for (const Entry& entry : entries) {
    const Expr term = definitions_.expression(entry);
    expect(term, entry, role);
    if (role == Role::Value && definitions_.field_of(entry).type.shape->size() > 1 &&
        type_of(term).shape == Shape{})
      require_zero_for_tensor(term, entry.name, entry.place());
    table.emplace(entry.name, term);
  }
  return table;
}

std::map<std::string, Expr> TypeChecks::boundary_fluxes(std::span<const Entry> entries) {
  std::map<std::string, Expr> table;
  for (const Entry& entry : entries) {
    const Expr flux = definitions_.expression(entry);
    expect(interior({flux, entry.place()}), entry, Role::NormalFlux);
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
  expect(value, entry, Role::Value);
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
  const Shape& shape = blank.shape;
  const Expr value = definitions_.expression(entry);
  const Type type = type_of(on_boundary ? interior({value, entry.place()}) : value);
  if (!on_boundary && type.domain->kind >= Domain::Kind::Faces)
    throw TypeError(entry.where(), "the value is needed on the volume, but this lives on faces",
                    "write it without the normal and the traces, or lift() it");
  if (type.shape != Shape{} && type.shape != shape)
    throw TypeError(
        entry.where(), fmt::format("this is of shape {}", to_string(*type.shape)),
        shape == Shape{} ? "give a scalar" : fmt::format("give a vector of {} entries", shape.size()));
  const PlaceScope scope(entry.place());
  check_range(blank, definitions_.with_numbers(value));
}

Expr TypeChecks::monitor(const Entry& entry) {
  Expr value = definitions_.expression(entry);
  const Type type = type_of(value);
  if (type.domain != Domain::scalar())
    throw TypeError(entry.where(), "a monitor is one number, but this varies over the mesh",
                    "reduce it with integral(), norm(), maximum() or minimum()");
  if (type.shape != Shape{})
    throw TypeError(entry.where(), "a monitor is one number, but this has several components",
                    "give each component a monitor of its own, picking it with [0], [1] and so on");
  return value;
}

Expr TypeChecks::derived_field(const Entry& entry) {
  Expr value = definitions_.expression(entry);
  if (type_of(value).domain->kind >= Domain::Kind::Faces)
    throw TypeError(entry.where(), "output shows the volume, but this lives on faces",
                    "bring it to the volume with lift()");
  return value;
}

Expr TypeChecks::magnitude(const Entry& entry, std::string_view what) {
  Expr value = definitions_.expression(entry);
  if (type_of(interior({value, entry.place()})).shape != Shape{})
    throw TypeError(
        entry.where(), fmt::format("the {} is a scalar, but this has several components", what),
        "take the length of a vector v with length(v), or its normal component with abs(dot(v, n))");
  if (plain_number(value).value_or(0) < 0)
    entry.fail(fmt::format("the {} is negative", what), "give its magnitude");
  return value;
}

Expr TypeChecks::penalty(const Entry& entry) {
  check_penalty(definitions_.with_numbers(definitions_.expression(entry)), entry.place());
  return magnitude(entry, "penalty");
}

}  // namespace opflow
