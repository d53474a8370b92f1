#include <opflow/backends/host/script.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::host {
namespace {

using code::Statement;
using code::Term;

class Resolver {
 public:
  explicit Resolver(Script& script) : script_(script) {}

  int row_of(const Term& name) {
    const auto [known, is_new] = names_.try_emplace(name->name, script_.rows);
    if (is_new) script_.rows += name->type.pointer ? 1 : name->type.width;
    return known->second;
  }

  void add(const code::Subroutine& subroutine) {
    script_.subroutines.push_back(actions(subroutine.body));
    callees_[subroutine.name] = {&subroutine, static_cast<int>(script_.subroutines.size()) - 1};
  }

  std::vector<Script::Action> actions(const std::vector<Statement>& statements) {
    std::vector<Script::Action> all;
    for (const Statement& statement : statements)
      if (auto resolved = action(statement)) all.push_back(std::move(*resolved));
    return all;
  }

 private:
  static Script::Value converted(Script::Value value, const code::Type& type) {
    if (type.pointer || (value.type.dtype == type.dtype && value.type.width == type.width)) return value;
    Script::Value result{Term::Kind::Convert, type, {}, 0, value.reads_memory};
    result.operands.push_back(std::move(value));
    return result;
  }

  static void unify(Script::Value& applied) {
    const bool chooses = applied.function == Function::Where;
    const auto operands = std::span(applied.operands).subspan(chooses ? 1 : 0);
    if (operands.back().type.pointer && applied.function == Function::Add)
      std::swap(operands[0], operands[1]);
    code::Type common = operands[0].type;
    if (!common.pointer)
      for (const Script::Value& operand : operands)
        common = {*promote(common.dtype, operand.type.dtype), std::max(common.width, operand.type.width)};
    for (Script::Value& operand : operands) operand = converted(std::move(operand), common);
    if (chooses && !common.pointer)
      applied.operands[0] = converted(std::move(applied.operands[0]), {DType::Bool, common.width});
    applied.type = is_predicate(applied.function) ? code::Type{DType::Bool, common.width} : common;
  }

  Script::Value literal(const Term& term) {
    const auto [known, is_new] =
        literals_.try_emplace(std::bit_cast<std::uint64_t>(term->literal), script_.rows);
    if (is_new) script_.literals.emplace_back(term->literal, script_.rows++);
    return converted({Term::Kind::Name, {term->type.dtype}, {}, known->second}, term->type);
  }

  Script::Value value(const Term& term) {
    using enum Term::Kind;
    Script::Value made{term->kind, term->type, term->function};
    switch (term->kind) {
      case Name: made.index = row_of(term); return made;
      case Literal: return literal(term);
      case Lane:
      case GroupId:
      case LocalId: made.index = static_cast<int>(term->operands.back()->literal.integer); break;
      case MultiplyAdd:
        return value(code::apply(
            Function::Add,
            {code::apply(Function::Multiply, {term->operands[0], term->operands[1]}), term->operands[2]}));
      case Reciprocal:
        return value(code::apply(Function::Divide, {code::convert(1, term->type), term->operands[0]}));
      case Quotient: return value(code::apply(Function::FloorDivide, term->operands));
      case Remainder: return value(code::apply(Function::Modulo, term->operands));
      default: break;
    }
    made.reads_memory = term->kind == Entry || term->kind == Unaligned;
    for (const Term& operand : term->operands)
      made.reads_memory |= made.operands.emplace_back(value(operand)).reads_memory;
    if (term->kind == Apply) unify(made);
    if (term->kind == Vector)
      for (Script::Value& lane : made.operands) lane = converted(std::move(lane), {made.type.dtype});
    return made;
  }

  Script::Action assignment(Statement::Kind kind, const Term& point, const Term& from) {
    return {kind, {value(point), converted(value(from), point->type)}};
  }

  Script::Action call(const std::vector<Term>& terms) {
    const auto [callee, number] = callees_.at(terms[0]->name);
    Script::Action made{.kind = Statement::Kind::Call, .subroutine = number};
    for (std::size_t i = 1; i < terms.size(); ++i)
      made.body.push_back(assignment(Statement::Kind::Let, callee->parameters.at(i - 1), terms[i]));
    return made;
  }

  /// In lockstep a barrier has nothing to do.
  std::optional<Script::Action> action(const Statement& statement) {
    using enum Statement::Kind;
    const std::vector<Term>& terms = statement.terms;
    switch (statement.kind) {
      case Let:
      case Variable: return assignment(Let, terms[0], terms[1]);
      case Assign: return assignment(Assign, terms[0], terms[1]);
      case Stream: return assignment(Assign, code::with_width(terms[0], terms[1]->type.width)[0], terms[1]);
      case Call: return call(terms);
      case Array:
        script_.arrays.push_back(
            {terms[0], row_of(terms[0]),
             static_cast<std::size_t>(terms[1]->literal.integer * code::entry_bytes(terms[0]->type))});
        return std::nullopt;
      case Barrier:
      case FullBarrier:
      case Prefetch: return std::nullopt;
      case MatrixMultiply: unreachable();
      default: break;
    }
    Script::Action made{statement.kind, {}, actions(statement.body)};
    for (const Term& term : terms) made.values.push_back(value(term));
    return made;
  }

  Script& script_;
  std::map<std::string, int> names_;
  std::map<std::uint64_t, int> literals_;
  std::map<std::string, std::pair<const code::Subroutine*, int>> callees_;
};

}  // namespace

Script::Script(const code::Procedure& procedure) : group_shape(procedure.group_shape) {
  Resolver resolver(*this);
  for (const Term& parameter : procedure.parameters)
    parameters.emplace_back(parameter, resolver.row_of(parameter));
  for (const code::Subroutine& subroutine : procedure.subroutines) resolver.add(subroutine);
  body = resolver.actions(procedure.body);
}

}  // namespace opflow::host
