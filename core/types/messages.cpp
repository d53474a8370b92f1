#include <opflow/core/types/messages.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow::typing {
namespace {

std::string origin(const Node& input) {
  const std::string& given = input.argument->origin;
  return given.empty() ? "argument " + quoted(input.expr) : given;
}

std::string describe(const Source& source) {
  const Expr& cause = source.cause.expr;
  if (source.is_argument()) return origin(source.cause);
  if (cause.op() == Op::Annotate) return fmt::format("the annotation of {}{}", quoted(cause), at(cause));
  if (cause.op() == Op::Expect) return role_of(cause) + at(cause);
  return fmt::format("{}{}{}", source.imposed ? "the use in " : "", quoted(cause), at(cause));
}

std::string note(const Source& source, std::string_view part) {
  const std::string subject = quoted(source.subject.expr);
  if (&source.cause != &source.subject || source.is_argument())
    return fmt::format("\n  {} has its {} from {}", subject, part, describe(source));
  const std::string place = at(source.cause.expr);
  return place.empty() ? "" : fmt::format("\n  {} is written{}", subject, place);
}

/// A line for each source, but none for the `blamed` input, which the message starts from.
std::string notes(const Mistake& mistake, const Node* blamed = nullptr) {
  std::string text;
  for (const Source& source : mistake.sources) {
    if (blamed && quoted(source.subject.expr) == quoted(blamed->expr)) continue;
    if (const std::string line = note(source, mistake.part); line != text) text += line;
  }
  return text;
}

const Node* sole_argument(const Mistake& mistake) {
  const Node* found = nullptr;
  for (const Source& source : mistake.sources) {
    if (!source.is_argument()) continue;
    if (found && found != &source.cause) return nullptr;
    found = &source.cause;
  }
  return found;
}

}  // namespace

void reject(const Expr& e, std::string cause, std::string fix) {
  reject(e, {std::move(cause), std::move(fix)});
}

void reject(const Expr& e, const Mistake& mistake) {
  throw TypeError(nearest_place(e), mistake.cause + notes(mistake), mistake.fix);
}

void reject_use(const Expr& e, const Mistake& mistake) {
  // A field is what it is: a flux or a state that does not suit it is the one at fault.
  const Node* input = e.op() == Op::Expect || e.op() == Op::State ? nullptr : sole_argument(mistake);
  if (!input) reject(e, mistake);
  const std::string cause =
      fmt::format("the {} of {} does not fit {}\n  {}{}", mistake.part, quoted(input->expr),
                  e.op() == Op::Annotate ? "an annotation" : "its use",
                  complaint(to_string(nearest_place(e)), mistake.cause), notes(mistake, input));
  throw TypeError(origin(*input), cause, mistake.fix);
}

std::string quoted(const Expr& e) { return "'" + abbreviate(e) + "'"; }

std::string at(const Expr& e) {
  const Place place = nearest_place(e);
  return place.empty() ? "" : " at " + to_string(place);
}

std::string operation(const Expr& e) {
  if (e.op() == Op::Pointwise) {
    const auto f = e.attribute().as<Function>();
    return precedence(f) == syntax::Precedence::Atom ? std::string(name(f)) : fmt::format("'{}'", name(f));
  }
  if (e.op() == Op::Expect) return role_of(e);
  if (e.op() == Op::Call) return e.attribute().as<Called>().callable->name;
  return name(e.op()).empty() ? quoted(e) : std::string(name(e.op()));
}

std::string cannot_combine(const Expr& e, const std::string& a, const std::string& b) {
  if (e.op() == Op::Stack) return fmt::format("cannot put {} and {} in one tensor", a, b);
  if (const Function* f = std::get_if<Function>(&e.attribute())) {
    if (*f == Function::Add) return fmt::format("cannot add {} to {}", a, b);
    if (*f == Function::Subtract) return fmt::format("cannot subtract {} from {}", b, a);
    if (*f == Function::Multiply) return fmt::format("cannot multiply {} by {}", a, b);
    if (*f == Function::Divide) return fmt::format("cannot divide {} by {}", a, b);
    if (is_predicate(*f)) return fmt::format("cannot compare {} with {}", a, b);
  }
  return fmt::format("{} cannot combine {} with {}", operation(e), a, b);
}

std::string role_of(const Expr& expectation) {
  const std::string field = quoted(expectation.operand(1));
  switch (expectation.attribute().as<Role>()) {
    case Role::Value: return "a value for " + field;
    case Role::Flux: return "the flux of " + field;
    case Role::NormalFlux: return "the numerical flux of " + field;
  }
  unreachable();
}

}  // namespace opflow::typing
