#include <opflow/arrays/loop/nest.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

/// Operands first, without recursion.
void find_loads(const Expr& root, const std::vector<Expr>& conditions, std::vector<Use>& found) {
  struct Visit {
    Expr node;
    std::vector<Expr> conditions;
    std::size_t next = 0;
  };
  std::vector<Visit> path{{root, conditions}};
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next < visit.node.operands().size()) {
      Visit below{visit.node.operand(visit.next), visit.conditions};
      if (const auto more = needed_if(visit.node, visit.node.operand(0), visit.next++))
        std::ranges::copy(conjuncts(*more), std::back_inserter(below.conditions));
      path.push_back(std::move(below));
      continue;
    }
    const auto covers = [&](const Use& use) {
      return use.access == visit.node &&
             std::ranges::all_of(use.conditions, [&](const Expr& c) { return has(visit.conditions, c); });
    };
    if (is_load(visit.node) && std::ranges::none_of(found, covers))
      found.push_back({visit.node, false, visit.conditions, conditions.size()});
    path.pop_back();
  }
}

std::string declaration_of(const Variable& variable) {
  std::string text = variable.name + ": " + (variable.dtype ? to_string(*variable.dtype) : "");
  text += text_of(*variable.extents);
  if (variable.entry && variable.entry->rank() > 0)
    text += fmt::format(" vector({})", variable.entry->size());
  if (variable.memory) return text + " " + word_for(*variable.memory);
  return variable.is_temporary ? text + " temporary" : text;
}

std::string line_of(const Statement& statement) {
  if (statement.is_barrier())
    return statement.kind == Statement::Kind::GlobalBarrier ? "barrier global" : "barrier";
  std::string text = text_of(statement.target) + " = " + text_of(statement.value);
  for (const Expr& condition : statement.conditions) text += " if " + text_of(condition);
  return text + "  # " + text_of(statement.domain.expr());
}

void describe_body(const Nest& nest, Stretch body, std::size_t depth, std::string& text) {
  for (const Stretch child : children(nest, body, depth)) {
    const Statement& first = nest.statements[child.begin];
    text.append(2 * depth, ' ');
    if (first.loops.size() == depth) {
      text += line_of(first) + "\n";
      continue;
    }
    const Loop& loop = first.loops[depth];
    const LoopTag tag = nest.tag(loop.index);
    text += loop.index.empty() ? "call " + loop.callee : "for " + loop.index;
    text += tag == LoopTag::Sequential ? "\n" : "  # " + to_string(tag) + "\n";
    describe_body(nest, child, depth + 1, text);
  }
}

}  // namespace

Names indices_of(std::span<const Loop> loops) {
  Names names;
  for (const Loop& loop : loops)
    if (!loop.index.empty()) names.push_back(loop.index);
  return names;
}

void Statement::rewrite(const std::function<Expr(const Expr&)>& change) {
  target = change(target);
  value = change(value);
  for (Expr& condition : conditions) condition = change(condition);
}

void Statement::rewrite_loads(const std::function<Expr(const Expr&)>& change) {
  const auto rule = [&](const Expr& e) { return is_load(e) ? change(e) : e; };
  rewrite([&](const Expr& root) { return rewritten(root, rule); });
}

void Statement::substitute(const std::string& name, const Expr& replacement) {
  rewrite([&](const Expr& e) { return substituted(e, {{name, replacement}}); });
  domain = domain.with(name, *affine(replacement));
}

std::vector<Expr> conjuncts(const Expr& condition) {
  std::vector<Expr> all, open{condition};
  while (!open.empty()) {
    const Expr e = open.back();
    open.pop_back();
    if (applies(e, Function::And))
      open.insert(open.end(), {e.operand(1), e.operand(0)});
    else if (applies(e, Function::Not) && applies(e.operand(0), Function::Or))
      open.insert(open.end(), {!e.operand(0).operand(1), !e.operand(0).operand(0)});
    else
      all.push_back(e);
  }
  return all;
}

std::optional<Expr> needed_if(const Expr& e, const Expr& first, std::size_t position) {
  const bool is_lazy = applies(e, Function::Where) || applies(e, Function::And) || applies(e, Function::Or);
  if (position == 0 || !is_lazy) return std::nullopt;
  return position == 2 || applies(e, Function::Or) ? !first : first;
}

std::vector<Use> uses_of(const Statement& statement) {
  if (statement.is_barrier()) return {};
  std::vector<Use> uses;
  std::vector<Expr> conditions;
  for (const Expr& condition : statement.conditions) {
    find_loads(condition, conditions, uses);
    conditions.push_back(condition);
  }
  find_loads(statement.value, conditions, uses);
  for (const Expr& subscript : statement.target.operands()) find_loads(subscript, conditions, uses);
  uses.push_back({statement.target, true, conditions, conditions.size()});
  for (Use& use : uses) {
    use.domain = statement.domain;
    for (const Expr& condition : use.conditions) {
      const auto holds = affine_condition(condition);
      if (holds) use.domain = use.domain & *holds;
      use.is_certain = use.is_certain && holds;
    }
  }
  return uses;
}

std::vector<Use> uses_of(const Statement& statement, const std::string& variable) {
  if (!has(variables_of(statement), variable)) return {};
  std::vector<Use> uses = uses_of(statement);
  std::erase_if(uses, [&](const Use& use) { return use.variable() != variable; });
  return uses;
}

Names variables_of(const Statement& statement) {
  std::vector<Expr> roots = statement.conditions;
  roots.insert(roots.end(), {statement.value, statement.target});
  return loaded_in(roots);
}

bool uses_indirectly(const Statement& statement, const std::string& variable) {
  return std::ranges::any_of(uses_of(statement, variable), is_indirect, &Use::access);
}

void Requirement::fail(const Set& within) const {
  const std::string values = text_of((broken & within).example());
  refuse(place, values.empty() ? cause : cause + " at " + values, fix);
}

const Variable* Nest::find(const std::string& name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

Variable* Nest::find(const std::string& name) {
  return const_cast<Variable*>(std::as_const(*this).find(name));
}

Variable& Nest::add_temporary(const std::string& hint, const Place& where) {
  int number = 1;
  while (find(fmt::format("{}#{}", hint, number))) ++number;
  return variables.emplace_back(Variable{fmt::format("{}#{}", hint, number), where, true});
}

void Nest::require(const Requirement& requirement, const Set& reached) {
  if (requirement.broken.empty()) return;
  if (reached.only(parameters).within(requirement.broken.only(parameters))) requirement.fail({});
  requirements.push_back(requirement);
}

LoopTag Nest::tag(const std::string& index) const {
  const auto found = tags.find(index);
  return found == tags.end() ? LoopTag::Sequential : found->second;
}

Names Nest::indices() const {
  Names all;
  for (const Statement& statement : statements) add_names(all, statement.indices());
  return all;
}

bool Nest::writes(const std::string& variable) const {
  return std::ranges::any_of(statements, [&](const Statement& s) { return s.writes(variable); });
}

std::vector<std::size_t> Nest::users(const std::string& variable) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < statements.size(); ++i)
    if (has(variables_of(statements[i]), variable)) found.push_back(i);
  return found;
}

std::vector<Use> Nest::uses(const std::string& variable) const {
  std::vector<Use> found;
  for (const Statement& statement : statements)
    std::ranges::move(uses_of(statement, variable), std::back_inserter(found));
  return found;
}

std::size_t Nest::shared_loops(std::size_t a, std::size_t b, std::vector<Loop> Statement::* order) const {
  const std::vector<Loop>& own = statements[a].*order;
  auto end = own.end();
  for (std::size_t i = std::min(a, b); i <= std::max(a, b); ++i)
    end = std::min(end, std::ranges::mismatch(own, statements[i].*order).in1);
  return end - own.begin();
}

std::vector<Stretch> children(const Nest& nest, Stretch body, std::size_t depth) {
  std::vector<Stretch> all;
  for (const std::size_t i : body.positions()) {
    if (i == body.begin || nest.shared_loops(i - 1, i) <= depth) all.push_back({i, i});
    ++all.back().end;
  }
  return all;
}

std::size_t start_of_child(const Nest& nest, std::size_t statement, std::size_t depth) {
  while (statement > 0 && nest.shared_loops(statement - 1, statement) > depth) --statement;
  return statement;
}

std::string to_string(LoopTag tag) {
  constexpr std::array kTags{"Sequential", "Unroll", "Vector", "Group0", "Group1",
                             "Group2",     "Local0", "Local1", "Local2"};
  return kTags.at(static_cast<std::size_t>(tag));
}

std::string word_for(code::Memory memory) {
  constexpr std::array kMemories{"private", "local", "global", "global", "constant", "image"};
  return kMemories.at(static_cast<std::size_t>(memory));
}

void refuse(const Place& place, std::string_view cause, std::string_view fix) {
  throw InputError(place, cause, fix);
}

void check_among(const Place& place, std::string_view what, const std::string& name, const Names& known) {
  if (!has(known, name))
    refuse(place, fmt::format("the kernel has no {} '{}'", what, name), suggest(name, known));
}

std::string to_string(const Nest& nest) {
  std::string text;
  for (const std::string& parameter : nest.parameters) text += parameter + ": parameter\n";
  for (const Variable& variable : nest.variables) text += declaration_of(variable) + "\n";
  describe_body(nest, nest.all(), 0, text);
  return text;
}

}  // namespace opflow::loop
