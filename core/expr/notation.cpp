#include <opflow/core/expr/notation.hpp>

#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow::syntax {
namespace {

Notation word(std::string text) { return {Precedence::Atom, {{std::move(text)}}}; }

Notation list(std::string open, std::span<const Expr> entries, std::string close) {
  if (entries.empty()) return word(open + close);
  Notation notation;
  notation.pieces.push_back({std::move(open), &entries.front()});
  for (const Expr& entry : entries.subspan(1)) notation.pieces.push_back({", ", &entry});
  notation.pieces.push_back({std::move(close)});
  return notation;
}

Notation function_call(std::string_view function, std::span<const Expr> operands,
                       const std::string& last = {}) {
  const char* comma = operands.empty() || last.empty() ? "" : ", ";
  return list(fmt::format("{}(", function), operands, fmt::format("{}{})", comma, last));
}

/// The shortest digits that read back to the same bits, and never those of an integer.
std::string real_text(double value) {
  if (value == std::numbers::pi) return "pi";
  if (!std::isfinite(value))
    return fmt::format("{}{}()", std::signbit(value) ? "-" : "", std::isnan(value) ? "nan" : "inf");
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string literal_text(const Attribute& value) {
  if (const bool* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const double* real = std::get_if<double>(&value)) return real_text(*real);
  return std::to_string(value.as<std::int64_t>());
}

Notation literal(const Expr& e) {
  std::string text = literal_text(e.attribute());
  const Precedence binding = text.starts_with('-') ? Precedence::Sign : Precedence::Atom;
  return {binding, {{std::move(text)}}};
}

Notation negation(const Expr& operand, Reader reader) {
  // To the parser, -1 is one literal and -(1) is a negation.
  const Expr& shown = visible(operand, reader);
  if (reader == Reader::Parser && shown.op() == Op::Literal && shown != pi())
    return {Precedence::Sign, {{"-(", &operand}, {")"}}};
  return {Precedence::Sign, {{"-", &operand, Precedence::Power}}};
}

Notation pointwise(const Expr& e, Reader reader) {
  const auto f = e.attribute().as<Function>();
  if (precedence(f) == Precedence::Atom) return function_call(name(f), e.operands());
  if (f == Function::Negate) return negation(e.operand(0), reader);
  if (f == Function::Not) return {Precedence::Not, {{"not ", &e.operand(0), Precedence::Not}}};
  const std::string symbol = f == Function::Power ? "^" : fmt::format(" {} ", name(f));
  return {precedence(f), {{"", &e.operand(0), left_of(f)}, {symbol, &e.operand(1), right_of(f)}}};
}

std::string type_arguments(const Type& type) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  if (type.dtype) add(quote(to_string(*type.dtype)));
  if (type.domain && type.domain->kind == Domain::Kind::Boundary)
    add("boundary(" + quote(type.domain->name) + ")" +
        (type.domain->quadrature ? fmt::format("({})", type.domain->quadrature) : ""));
  else if (type.domain && type.domain->kind == Domain::Kind::Points)
    add(fmt::format("points({}, {})", quote(type.domain->name), type.domain->count));
  else if (type.domain)
    add(to_string(*type.domain));
  if (type.shape) add(to_string(*type.shape));
  return text;
}

Notation named_value(const std::string& name, Reader reader) {
  const bool plain = reader == Reader::Person || name == "t" || (is_name(name) && !is_reserved(name));
  return plain ? word(name) : function_call("input", {}, quote(name));
}

Notation slice(const Expr& e) {
  const auto given = [&](int i) { return e.operand(i) == Expr(false) ? nullptr : &e.operand(i); };
  return {Precedence::Or, {{"", given(0)}, {":", given(1)}, {given(2) ? ":" : "", given(2)}}};
}

Notation layout_of(const Expr& e, Reader reader) {
  const Attribute& attribute = e.attribute();
  const std::string_view function = name(e.op());
  switch (e.op()) {
    case Op::Literal: return literal(e);
    case Op::Input:
    case Op::Field: return named_value(attribute.name(), reader);
    case Op::Pointwise: return pointwise(e, reader);
    case Op::Cast:
    case Op::Annotate: return function_call(function, e.operands(), type_arguments(attribute.as<Type>()));
    case Op::Stack: return list("[", e.operands(), "]");
    case Op::Index:
      return {Precedence::Atom,
              {{"", &e.operand(0), Precedence::Atom}, {fmt::format("[{}]", attribute.integer())}}};
    case Op::Identity:
    case Op::OnQuadrature: return function_call(function, e.operands(), std::to_string(attribute.integer()));
    case Op::Coordinate: return word({static_cast<char>('x' + attribute.integer())});
    case Op::Normal: return word("n");
    case Op::InRegion:
    case Op::OnBoundary: return function_call(function, e.operands(), quote(attribute.name()));
    case Op::Distance: return function_call(function, {}, quote(attribute.name()));
    case Op::Exterior:
    case Op::Jump:
    case Op::Avg: return function_call(function, e.operands().first(1));
    case Op::Boundaries: return list("{", e.operands(), "}");
    case Op::Condition: return list(quote(attribute.name()) + ": {", e.operands(), "}");
    case Op::State: return list(attribute.name() + ": ", e.operands(), "");
    case Op::Covered: return function_call("covered", {}, quote(attribute.name()));
    case Op::HeightRatio: return function_call("height_ratio", {});
    case Op::PenaltyVolume: return function_call("penalty_volume", {});
    case Op::SumsByParts: return function_call("sums_by_parts", {});
    case Op::HasLines: return function_call("has_lines", {});
    case Op::Axis: return function_call("axis", {}, std::to_string(attribute.integer()));
    case Op::PairNormal: return word("n");
    case Op::Partner: return function_call("partner", e.operands());
    case Op::FluxDifferences: return function_call("flux_differences", e.operands());
    case Op::SubcellDifferences: return function_call("subcell_differences", e.operands());
    case Op::FacesForward: return function_call("faces_forward", {});
    case Op::Tangent: return function_call("tangent", e.operands());
    case Op::Adjoint: return function_call("adjoint", e.operands());
    case Op::Placeholder: return function_call("placeholder", e.operands());
    case Op::List: return list("[", e.operands(), "]");
    case Op::Across: return function_call("across", e.operands());
    case Op::Perturbation: return function_call("perturbation", {}, std::to_string(attribute.integer()));
    case Op::Load:
      return e.operands().empty() ? word(attribute.name()) : list(attribute.name() + "[", e.operands(), "]");
    case Op::Slice: return slice(e);
    case Op::Sweep: return layout_of(e.operand(0), reader);
    case Op::LoopReduction: return function_call("reduction", e.operands());
    case Op::Keep: {
      const auto& [label, priority] = attribute.as<Kept>();
      return function_call(function, e.operands(),
                           quote(label) + (priority ? fmt::format(", {}", priority) : ""));
    }
    case Op::HostCall:
      return function_call(attribute.as<std::shared_ptr<const HostFunction>>()->name, e.operands());
    case Op::Call: {
      const auto& [callable, result] = attribute.as<Called>();
      const bool has_several = callable->results.size() > 1;
      return function_call(callable->name + (has_several ? "." + callable->results[result] : ""),
                           e.operands());
    }
    default: return function_call(function, e.operands());
  }
}

}  // namespace

const Expr& visible(const Expr& e, Reader reader) {
  const Op also_hidden = reader == Reader::Person ? Op::Annotate : Op::Field;
  const Expr* shown = &e;
  while (shown->op() == Op::Expect || shown->op() == Op::Store || shown->op() == Op::Rule ||
         shown->op() == also_hidden)
    shown = &shown->operand(0);
  return *shown;
}

Notation notation_of(const Expr& e, Reader reader) {
  Notation notation = layout_of(e, reader);
  for (Piece& piece : notation.pieces)
    if (piece.operand) piece.operand = &visible(*piece.operand, reader);
  return notation;
}

}  // namespace opflow::syntax
