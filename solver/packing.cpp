#include <opflow/solver/packing.hpp>

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/inference.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

void flatten(const Expr& tensor, std::span<const int> extents, std::vector<Expr>& entries) {
  if (extents.empty()) return entries.push_back(tensor);
  for (int i = 0; i < extents[0]; ++i) flatten(tensor[i], extents.subspan(1), entries);
}

/// A tensor from the entries of `packed`, starting at `next`, which moves past them.
Expr assemble(const Expr& packed, std::span<const int> extents, bool is_split, int& next) {
  if (extents.empty()) return packed[next++];
  if (is_split && extents.size() == 1) {
    next += 2;
    return complex(packed[next - 2], packed[next - 1]);
  }
  std::vector<Expr> rows;
  rows.reserve(extents[0]);
  for (int i = 0; i < extents[0]; ++i) rows.push_back(assemble(packed, extents.subspan(1), is_split, next));
  return stack(std::move(rows));
}

Shape without_parts(Shape shape) {
  shape.extents.pop_back();
  return shape;
}

}  // namespace

Packing::Packing(Discretization dg, FieldShapes fields, Domain domain, bool is_complex)
    : dg_(std::move(dg)),
      fields_(std::move(fields)),
      domain_(std::move(domain)),
      dtype_(is_complex ? complex_of(dg_.precision()) : dg_.precision()) {}

Packing::Packing(const State& state) : Packing(state.discretization(), state.fields(), Domain::volume()) {
  split_ = state.complex_fields();
  for (auto& [name, shape] : fields_)
    if (split_.contains(name)) shape = with_parts(shape);
}

bool Packing::fits(const State& state) const {
  return &dg_.impl() == &state.discretization().impl() && split_ == state.complex_fields() &&
         fields_ == Packing(state).fields_;
}

std::vector<std::string> Packing::names() const { return names_of(fields_); }

const std::string& Packing::field_of(int entry) const {
  auto field = fields_.begin();
  for (; entry >= field->second.size(); ++field) entry -= field->second.size();
  return field->first;
}

int Packing::size() const {
  int entries = 0;
  for (const auto& [name, shape] : fields_) entries += shape.size();
  return entries;
}

Type Packing::type(std::optional<int> entries) const {
  return {dtype_, domain_, canonical(Shape{entries.value_or(size())}, space_of(dg_).dimension)};
}

Field Packing::placeholder(std::optional<int> entries) const {
  return opflow::placeholder(dg_, type(entries));
}

Fields Packing::placeholders() const {
  Fields parts;
  for (const auto& [name, shape] : fields_)
    parts.emplace(name, opflow::placeholder(dg_, split_.contains(name)
                                                     ? Type(complex_of(dtype_), domain_, without_parts(shape))
                                                     : Type(dtype_, domain_, shape)));
  return parts;
}

Type Packing::factor_type(const Domain& domain) const { return {dg_.precision(), domain, *type().shape}; }

NamedExprs Packing::by_field(const Operator& op, const std::string& what,
                             const std::function<Expr(const std::string&)>& absent) const {
  const std::vector<std::string> fields = names();
  for (const auto& [name, e] : op.results())
    if (std::ranges::count(fields, name) == 0)
      throw InputError(e.place(),
                       fmt::format("there is {} for '{}', but the state has no such field", what, name),
                       suggest(name, fields));

  NamedExprs ordered;
  for (const std::string& name : fields) {
    const auto result = std::ranges::find(op.results(), name, &NamedExprs::value_type::first);
    const Expr value = result == op.results().end() ? absent(name) : result->second;
    ordered.emplace_back(name, Expr(Op::Expect, {value, input(name)}, Role::Value, value.place()));
  }
  return ordered;
}

NamedExprs Packing::rates_by_field(const Operator& op) const {
  return by_field(op, "a rate", [](const std::string& field) -> Expr {
    throw InputError("rates", fmt::format("the operator has no rate for the field '{}'", field),
                     "add a result of that name; 0 keeps the field constant");
  });
}

Expr Packing::pack(const NamedExprs& values) const {
  std::vector<Expr> entries;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [name, shape] = fields_[i];
    if (split_.contains(name))
      std::ranges::move(real_entries(cast(values[i].second, complex_of(dtype_)), without_parts(shape), true),
                        std::back_inserter(entries));
    else
      flatten(cast(values[i].second, dtype_), shape.extents, entries);
  }
  return stack(std::move(entries));
}

NamedExprs Packing::over(const NamedExprs& results, const Expr& packed, const Expr& time) const {
  std::map<std::string, Expr> replacements{{"t", time}};
  int next = 0;
  for (const auto& [name, shape] : fields_)
    replacements.emplace(
        name, Expr(Op::Field, {assemble(packed, shape.extents, split_.contains(name), next)}, name, {}));
  return substitute(results, replacements);
}

Expr Packing::apply(const NamedExprs& results, const Expr& packed, const Expr& time) const {
  return pack(over(results, packed, time));
}

Shape with_parts(Shape shape) {
  shape.extents.push_back(2);
  return shape;
}

std::vector<Expr> real_entries(const Expr& value, const Shape& shape, bool is_complex) {
  std::vector<Expr> entries, parts;
  flatten(value, shape.extents, entries);
  if (!is_complex) return entries;
  for (const Expr& entry : entries) parts.insert(parts.end(), {real(entry), imag(entry)});
  return parts;
}

double epsilon(DType precision) {
  return precision == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                     : std::numeric_limits<double>::epsilon();
}

Expr volume_value(const Expr& e) { return {Op::Expect, {e, e}, Role::Value, e.place()}; }

Expr stored(const Expr& value, const std::string& name) { return {Op::Store, {value}, name, {}}; }

}  // namespace opflow
