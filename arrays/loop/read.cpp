#include <opflow/arrays/loop/read.hpp>

#include <limits>

#include <fmt/core.h>

#include <opflow/arrays/loop/call_binding.hpp>
#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>
#include <opflow/arrays/loop/widths.hpp>
#include <opflow/core/base/names.hpp>

namespace opflow::loop {
namespace {

/// An infinity saturates to the last value of an integer dtype.
Expr neutral_of(Function f) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_logical(f)) return Expr(f == Function::And);
  if (f == Function::Min || f == Function::Max) return f == Function::Min ? kInfinity : -kInfinity;
  return f == Function::Multiply ? 1 : 0;
}

class StatementWriter {
 public:
  StatementWriter(Nest& nest, const IndexDomain& domain, const Callees& callees)
      : nest_(nest), domain_(domain), callees_(callees) {}

  void write(const Line& line) {
    Statement frame{.place = line.place, .loops = line.loops, .written = line.loops};
    if (line.kind >= Line::Kind::Barrier) {
      frame.kind =
          line.kind == Line::Kind::Barrier ? Statement::Kind::GroupBarrier : Statement::Kind::GlobalBarrier;
      return nest_.statements.push_back(frame);
    }
    frame.domain = domain_.over(frame.indices(), line.place);
    for (const auto& [test, is_else] : line.branches) narrow(frame, tests_.at(test).at(is_else));
    Line plain = line;
    for (auto* list : {&plain.values, &plain.targets})
      for (Expr& e : *list) e = without_reductions(e, frame);
    if (line.kind == Line::Kind::Call) return call(plain, frame);
    if (line.kind == Line::Kind::Assignment) return assign(frame, plain.targets[0], plain.values[0]);
    test(line.number, plain.values[0], frame);
  }

  /// After the last statement. An array becomes `distinct` if callees promise that for all its indirect uses.
  void pass_on_promises() {
    for (const auto& [array, promised] : promises_)
      nest_.find(array)->is_distinct |= std::ranges::all_of(nest_.users(array), [&](std::size_t user) {
        return has(promised, user) || !uses_indirectly(nest_.statements[user], array);
      });
  }

 private:
  void call(const Line& line, const Statement& frame) {
    const int count = ++call_counts_[line.callee];
    const std::string prefix = count == 1 ? line.callee + "." : fmt::format("{}.{}.", line.callee, count);
    expand_call({nest_, domain_, line, *callees_.at(line.callee), frame, prefix}, promises_);
  }

  static void narrow(Statement& frame, const Expr& condition) {
    for (const Expr& part : conjuncts(condition))
      if (const auto set = affine_condition(part))
        frame.domain = frame.domain & *set;
      else
        frame.conditions.push_back(part);
  }

  void assign(Statement statement, const Expr& target, const Expr& value) {
    statement.target = target;
    statement.value = value;
    statement.instances = statement.domain;
    nest_.statements.push_back(std::move(statement));
  }

  /// What depends on data is computed once, since the block may change those data.
  void test(int number, const Expr& condition, const Statement& frame) {
    if (affine_condition(condition)) return void(tests_[number] = {condition, !condition});
    const Expr kept = load(nest_.add_temporary("if", frame.place).name, {});
    assign(frame, kept, {Op::Pointwise, {condition, Expr(true), Expr(false)}, Function::Where, frame.place});
    Expr holds = kept;
    for (const Expr& part : conjuncts(condition))
      if (affine_condition(part)) holds = part && holds;
    tests_[number] = {holds, !kept};
  }

  /// Puts an accumulator in the place of each reduction, which runs only where its value is needed.
  Expr without_reductions(const Expr& e, const Statement& frame) {
    if (std::ranges::none_of(nodes_of(e), is_loop_reduction)) return e;
    if (is_loop_reduction(e)) return accumulate(e, frame);
    // The left operands of a long sum form a chain, which a loop follows.
    std::vector<Expr> chain{e};
    while (!chain.back().operands().empty() && !is_loop_reduction(chain.back()))
      chain.push_back(chain.back().operand(0));
    Expr result = without_reductions(chain.back(), frame);
    for (chain.pop_back(); !chain.empty(); chain.pop_back()) {
      const Expr& node = chain.back();
      std::vector<Expr> operands{result};
      for (const Expr& operand : node.operands().subspan(1)) {
        Statement inner = frame;
        if (const auto condition = needed_if(node, operands[0], operands.size())) narrow(inner, *condition);
        operands.push_back(without_reductions(operand, inner));
      }
      result = Expr(node.op(), std::move(operands), node.attribute(), node.place());
    }
    return result;
  }

  Expr accumulate(const Expr& reduction, Statement frame) {
    const auto f = reduction.attribute().as<Function>();
    Variable& variable = nest_.add_temporary("total", frame.place);
    variable.is_sum = f == Function::Add || f == Function::Multiply;
    const Expr total = load(variable.name, {});
    assign(frame, total, neutral_of(f));
    nest_.statements.back().is_neutral = true;
    for (const Expr& index : reduction.operands().subspan(1)) {
      if (has(frame.indices(), name_of(index)))
        refuse(reduction.place(),
               fmt::format("the reduction over '{0}' is within a loop over '{0}'", name_of(index)),
               "give it an index of its own");
      frame.loops.push_back(nest_.new_loop(name_of(index)));
      frame.written = frame.loops;
    }
    frame.domain = frame.domain & domain_.over(frame.indices(), frame.place);
    const Expr term = without_reductions(reduction.operand(0), frame);
    assign(frame, total, {Op::Pointwise, {total, term}, f, reduction.place()});
    return total;
  }

  Nest& nest_;
  const IndexDomain& domain_;
  const Callees& callees_;
  std::map<std::string, int> call_counts_;
  Promises promises_;
  /// By line, the conditions of its two branches.
  std::map<int, std::vector<Expr>> tests_;
};

/// The domain may have loops that no statement is in. Nobody should have to give their bounds.
void drop_idle_parameters(Nest& nest, const Names& declared) {
  Names used = declared;
  for (const Statement& statement : nest.statements) {
    add_names(used, statement.domain.names());
    for (const Expr& e : statement.conditions) add_names(used, integers_in(e));
    for (const Expr& e : {statement.target, statement.value}) add_names(used, integers_in(e));
  }
  for (const Variable& variable : nest.variables)
    for (const Expr& extent : *variable.extents) add_names(used, integers_in(extent));
  for (const Requirement& requirement : nest.requirements) add_names(used, requirement.broken.names());
  std::erase_if(nest.parameters, [&](const std::string& name) { return !has(used, name); });
}

}  // namespace

void require_written(Nest& nest) {
  for (const Variable& variable : nest.variables) {
    if (!variable.is_temporary) continue;
    const std::vector<Exposure> doubtful = exposed_reads(nest, variable.name);
    if (doubtful.empty()) continue;
    const auto require = [&](const std::vector<Exposure>& exposed, std::string_view verb, const char* fix) {
      for (const auto& [read, where] : exposed)
        nest.require({where, read.access.place(),
                      fmt::format("'{}' {} read before it is written", text_of(read.access), verb), fix},
                     read.domain);
    };
    require(exposed_reads(nest, variable.name, {}, true), "is",
            "write it first, in an earlier statement or in one that after= names");
    // Those of a callee have been checked there, in its own terms.
    if (variable.name.find_first_of("#.") == std::string::npos)
      require(doubtful, "may be",
              "that depends on data, so first give it a value: outside any 'if', and with plain subscripts");
  }
}

Nest read_nest(std::string_view domain_text, std::string_view text, const Callees& callees,
               const Place& place) {
  const IndexDomain domain(domain_text, place);
  Listing listing(text, domain.indices, names_of(callees), place);
  Nest nest{.place = place, .loop_count = listing.loop_count};
  resolve_names(listing, domain, callees, nest);
  sort_lines(listing.lines);
  nest_lines(listing.lines, domain.indices, nest);

  StatementWriter writer(nest, domain, callees);
  for (Line& line : listing.lines) {
    const std::size_t first = nest.statements.size();
    writer.write(line);
    line.statements = {first, nest.statements.size()};
  }
  writer.pass_on_promises();
  if (std::ranges::all_of(nest.statements, &Statement::is_barrier))
    refuse(place, "the kernel has no statements", "write at least one, such as b[i] = 2*a[i]");
  settle_shared_loops(nest, listing.lines);
  for (Variable& variable : nest.variables)
    if (!variable.extents && nest.users(variable.name).empty()) variable.extents.emplace();
  infer_extents(nest);
  require_bounds(nest);
  require_written(nest);
  refuse_unclear_reads(nest, listing.lines);
  find_running_values(nest);
  drop_idle_parameters(nest, listing.parameters);
  return nest;
}

}  // namespace opflow::loop
