#include <opflow/arrays/accumulator.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/arrays/laws.hpp>
#include <opflow/arrays/loop/index_expr.hpp>
#include <opflow/arrays/loop/wide_integers.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::sweep {
namespace {

using Part = Definition::Part;

// No member of a user's has such a name.
const std::string kStarts = "(starts)";

Expr left(const std::string& member) { return input("a." + member); }
Expr right(const std::string& member) { return input("b." + member); }

/// A graph asks for dtypes and for shapes apart, so the inputs may have only one of the two.
DType dtype_of_expr(const Expr& e, const TypesByName& inputs, DType precision) {
  return *stored_type(loop::types_in(e, inputs, precision, std::nullopt).at(e), precision).dtype;
}

Shape shape_of_expr(const Expr& e, const TypesByName& inputs) {
  return *loop::types_in(e, inputs, DType::Float64).at(e).type.shape;
}

/// Values may be rounded or wrap, as in any arithmetic of the member's dtype, but not lose a whole part.
void require_kind(const Definition& definition, const Part& member, DType held, DType given,
                  std::string_view by) {
  const auto kind = [](DType t) { return t == DType::Bool ? 0 : is_integer(t) ? 1 : is_real(t) ? 2 : 3; };
  if (is_user(held) || is_user(given) || kind(given) > kind(held))
    throw TypeError(
        definition.place,
        fmt::format("'{}' is of {}, but its {} gives {}", member.name, to_string(held), by, to_string(given)),
        "give the member or its output a built-in dtype that holds that, or cast the expression");
}

bool wraps_by_design(const Definition& definition, const std::vector<Type>& members, DType precision) {
  const TypesByName items = two_items(definition.members, members);
  return std::ranges::any_of(definition.members, [&](const Part& member) {
    return loop::is_modular(member.combine, items, precision);
  });
}

void settle_dtypes(const Definition& definition, const TypesByName& arguments,
                   const std::map<std::string, DType>& outputs, DType precision, std::vector<Type>& types) {
  const auto wanted = [&](const Part& member) {
    return member.dtype || !outputs.contains(member.name) ? member.dtype : outputs.at(member.name);
  };
  for (std::size_t k = 0; const Part& member : definition.members) {
    const DType mapped = dtype_of_expr(member.map, arguments, precision);
    require_kind(definition, member, *(types[k++].dtype = wanted(member).value_or(mapped)), mapped, "map");
  }
  // One member's dtype may widen another's. Promotion only goes up, so this ends.
  for (std::vector<Type> before; std::exchange(before, types) != types;)
    for (std::size_t k = 0; const Part& member : definition.members) {
      const DType combined = dtype_of_expr(member.combine, two_items(definition.members, types), precision);
      DType& held = *types[k++].dtype;
      if (!wanted(member)) held = promote(held, combined).value_or(held);
      require_kind(definition, member, held, combined, "combine");
    }
  if (wraps_by_design(definition, types, precision)) return;
  // Only now do integers get room for their arithmetic, or they would make float32 members float64.
  for (std::vector<Type> before; std::exchange(before, types) != types;)
    for (std::size_t k = 0; const Part& member : definition.members) {
      DType& held = *types[k++].dtype;
      if (wanted(member) || !is_integer(held) || held == DType::UInt64) continue;
      const auto needs_room = [&](const Expr& e, const TypesByName& inputs) {
        return dtype_of_expr(loop::in_wide_integers(e, inputs, precision), inputs, precision) == DType::Int64;
      };
      if (needs_room(member.map, arguments) ||
          needs_room(member.combine, two_items(definition.members, types)))
        held = DType::Int64;
    }
}

void settle_shapes(const Definition& definition, const TypesByName& arguments, std::vector<Type>& types) {
  if (definition.segment_starts && shape_of_expr(*definition.segment_starts, arguments).rank() > 0)
    throw TypeError(definition.place, "segment_starts is a tensor", "give one bool for each entry");
  for (std::size_t k = 0; const Part& member : definition.members)
    types[k++].shape = shape_of_expr(member.map, arguments);
  const TypesByName items = two_items(definition.members, types);
  for (std::size_t k = 0; const Part& member : definition.members) {
    const Shape& shape = *types[k++].shape;
    const auto require = [&](const Shape& given, std::string_view by) {
      if (given == shape) return;
      throw TypeError(definition.place,
                      fmt::format("the map of '{}' has the shape {}, but its {} has {}", member.name,
                                  to_string(shape), by, to_string(given)),
                      "give both one shape; annotate(m, [2, 2]) makes an argument a matrix");
    };
    require(shape_of_expr(member.combine, items), "combine");
    if (const Shape neutral = shape_of_expr(member.neutral.value_or(0), {}); neutral.rank() > 0)
      require(neutral, "neutral element");
  }
}

/// A scalar is repeated.
Expr with_shape(Expr e, const Shape& shape) {
  if (shape_of_expr(e, {}).rank() > 0) return e;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) e = stack(std::vector(shape.extents[axis], e));
  return e;
}

/// With their formulas cast to the members' types, and with some neutral element.
std::vector<Part> typed_parts(std::vector<Part> parts, const TypesByName& arguments,
                              const std::vector<Type>& members, DType precision) {
  for (std::size_t k = 0; Part & part : parts) {
    const auto& [dtype, domain, shape] = members[k++];
    part.map = loop::in_wide_integers(cast(part.map, *dtype), arguments, precision);
    part.combine = cast(part.combine, *dtype);
    part.neutral = cast(with_shape(part.neutral.value_or(0), *shape), *dtype);
  }
  return parts;
}

/// The same operator with as little rounding and wrapping as can be had, whatever dtypes it names.
HostMonoid in_64_bits(const Definition& definition, const TypesByName& arguments, std::vector<Type> members,
                      DType precision) {
  const bool wraps = wraps_by_design(definition, members, precision);
  const auto wide = [&](DType dtype) {
    if (dtype >= DType::Float32) return *promote(dtype, DType::Float64);
    return wraps || dtype == DType::Bool || dtype == DType::UInt64 ? dtype : DType::Int64;
  };
  for (Type& member : members) member.dtype = wide(*member.dtype);
  std::vector<Part> parts = definition.members;
  for (Part& part : parts)
    part.combine = loop::rewritten(part.combine, [&](const Expr& e) {
      if (e.op() == Op::Annotate) return e.operand(0);
      const DType to = e.op() == Op::Cast ? *e.attribute().as<Type>().dtype : DType::Bool;
      return to >= DType::Float32 ? cast(e.operand(0), wide(to)) : e;
    });
  return {typed_parts(parts, arguments, members, DType::Float64), arguments, members, DType::Float64};
}

/// An item that holds a segment's start forgets what came before. If `from_neutral`, it is a single entry,
/// which starts as the first of all does.
void add_segments(std::vector<Part>& parts, const Expr& starts, bool from_neutral) {
  std::map<std::string, Expr> nothing_before;
  for (const Part& part : parts) nothing_before.emplace("a." + part.name, *part.neutral);
  for (Part& part : parts) {
    const Expr head =
        from_neutral ? substitute({{"", part.combine}}, nothing_before)[0].second : right(part.name);
    part.combine = where(right(kStarts), head, part.combine);
  }
  parts.push_back({kStarts, starts, left(kStarts) || right(kStarts), Expr(false)});
}

/// The item that says it is empty is then neutral, whatever its other members are.
void skip_empty_items(std::vector<Part>& parts) {
  for (Part& part : parts)
    part.combine = where(left(kEmpty), right(part.name), where(right(kEmpty), left(part.name), part.combine));
}

Expr result_at_entry(const Definition& definition, const Part& part) {
  if (!definition.exclusive) return part.combine;
  return definition.segment_starts ? where(right(kStarts), *part.neutral, left(part.name)) : left(part.name);
}

}  // namespace

std::vector<Type> member_types(const Definition& definition, TypesByName arguments,
                               const std::map<std::string, DType>& outputs, DType precision) {
  arguments[kIndex] = {DType::Int64, Shape{}};
  std::vector<Type> types(definition.members.size());
  const auto all_have = [&](auto Type::* part) {
    return std::ranges::all_of(arguments, [&](const auto& one) { return (one.second.*part).has_value(); });
  };
  if (all_have(&Type::shape)) settle_shapes(definition, arguments, types);
  if (all_have(&Type::dtype)) settle_dtypes(definition, arguments, outputs, precision, types);
  return types;
}

Accumulator::Accumulator(const Definition& definition, TypesByName arguments,
                         const std::vector<Type>& members, DType precision) {
  arguments[kIndex] = DType::Int64;
  std::vector<Part> parts = typed_parts(definition.members, arguments, members, precision);
  const bool has_neutral =
      std::ranges::all_of(definition.members, [](const Part& part) { return part.neutral.has_value(); });
  const bool takes_shares = definition.role == Definition::Role::AllShares;
  bool uses_neutral = false;
  if (!takes_shares) {
    const HostMonoid monoid(parts, arguments, members, precision);
    if (has_neutral) require_neutral(definition, monoid);
    is_associative_ =
        is_associative_for_all(definition, in_64_bits(definition, arguments, members, precision));
    // One by one, the entries are added to the neutral element, as a plain loop would add them.
    uses_neutral = has_neutral && (!is_associative_ || is_neutral_for_all(monoid));
  }
  if (definition.segment_starts)
    add_segments(parts, cast(*definition.segment_starts, DType::Bool), uses_neutral && !is_associative_);
  if (!uses_neutral) skip_empty_items(parts);
  if (!uses_neutral || definition.role != Definition::Role::Whole)
    parts.push_back(
        {kEmpty, takes_shares ? input(kEmpty) : Expr(false), left(kEmpty) && right(kEmpty), Expr(true)});

  std::vector<Type> types = members;
  types.resize(parts.size(), {DType::Bool, Shape{}});
  names_ = names_of(parts, &Part::name);
  for (const Type& type : types) patterns_.push_back({.dtype = *type.dtype, .shape = type.shape->extents});
  const TypesByName items = two_items(parts, types);
  functions_ = {{formulas_of(parts, &Part::map), arguments, precision},
                {formulas_of(parts, &Part::combine), items, precision},
                {formulas_of(parts, &Part::neutral), {}, precision},
                {formulas_of(parts, std::bind_front(result_at_entry, definition)), items, precision}};
}

std::vector<DType> Accumulator::dtypes() const {
  std::vector<DType> all;
  for (const AccessPattern& pattern : patterns_)
    all.insert(all.end(), pattern.scalars(), real_part(pattern.dtype));
  return all;
}

Item Accumulator::flatten(const InlineFunction::Terms& members) const {
  Item item;
  for (const std::string& name : names_)
    item.insert(item.end(), members.at(name).begin(), members.at(name).end());
  return item;
}

code::Combine Accumulator::of_two_items(code::Builder& code, const InlineFunction& function) const {
  return [this, &code, &function](const Item& a, const Item& b) {
    InlineFunction::Terms inputs;
    for (std::size_t k = 0, first = 0; k < names_.size(); first += patterns_[k++].scalars()) {
      inputs["a." + names_[k]].assign(a.begin() + first, a.begin() + first + patterns_[k].scalars());
      inputs["b." + names_[k]].assign(b.begin() + first, b.begin() + first + patterns_[k].scalars());
    }
    return flatten(function(code, inputs, std::max(a[0]->type.width, b[0]->type.width)));
  };
}

Item Accumulator::map(code::Builder& code, const InlineFunction::Terms& inputs, int width) const {
  return flatten(functions_->map(code, inputs, width));
}

code::Monoid Accumulator::monoid(code::Builder& code) const {
  return {flatten(functions_->neutral(code, {})), combine(code)};
}

}  // namespace opflow::sweep
