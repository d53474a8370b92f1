#include <opflow/arrays/loop/dependence.hpp>

#include <fmt/core.h>

namespace opflow::loop {
namespace {

bool is_entry_name(const std::string& name) { return name.starts_with('@'); }

struct Touches {
  std::size_t statement;
  Set all = Set::nothing();
  Set written = Set::nothing();
};

Expr opposite_of(const Expr& condition) {
  return applies(condition, Function::Not) ? condition.operand(0) : !condition;
}

/// The iterations in which it can hold. That of an `if` is kept in a temporary, and may have affine parts.
Set where_possible(const Nest& nest, const Expr& condition) {
  Set possible;
  const auto test = std::ranges::find(nest.statements, condition, &Statement::target);
  if (test == nest.statements.end() || name_of(condition).find("if#") == std::string::npos ||
      !applies(test->value, Function::Where))
    return possible;
  for (const Expr& part : conjuncts(test->value.operand(0)))
    possible = possible & affine_condition(part).value_or(Set());
  return possible;
}

/// The iterations in which one of `writers` runs if the `known` conditions hold, whatever the others do.
Set one_runs(const Nest& nest, const std::vector<const Statement*>& writers, const std::vector<Expr>& known) {
  Set sure = Set::nothing(), undecided = sure;
  std::optional<Expr> open;
  for (const Statement* writer : writers) {
    if (std::ranges::any_of(writer->conditions, [&](auto& c) { return has(known, opposite_of(c)); }))
      continue;
    const auto unknown = std::ranges::find_if(writer->conditions, [&](auto& c) { return !has(known, c); });
    if (unknown == writer->conditions.end()) {
      sure = sure | writer->domain;
    } else {
      undecided = undecided | writer->domain;
      open = open.value_or(*unknown);
    }
  }
  if (!open || undecided.within(sure)) return sure;
  Set either_way;
  for (const Expr& outcome : {*open, opposite_of(*open)}) {
    std::vector<Expr> more = known;
    more.push_back(outcome);
    either_way = either_way & (one_runs(nest, writers, more) | (Set() - where_possible(nest, outcome)));
    if (either_way.empty()) break;
  }
  return sure | either_way;
}

/// The pairs of iterations in which `e` is sure to have the same value for the reader as for the writer.
Set keeps_value(const Nest& nest, const Expr& e, std::size_t writer, std::size_t reader) {
  const auto depth_with_reader = [&](std::size_t i) {
    return nest.shared_loops(i, reader, &Statement::written);
  };
  const Names loaded = loaded_in({e});
  Names indices = integers_in(e);
  for (std::size_t i = 0; i < nest.statements.size(); ++i) {
    const Statement& other = nest.statements[i];
    if (other.is_barrier() || !has(loaded, name_of(other.target))) continue;
    if (i >= writer && (i < reader || depth_with_reader(i) > depth_with_reader(writer)))
      return Set::nothing();
    add_names(indices, other.indices());
  }
  std::erase_if(indices, [&](const std::string& name) { return has(nest.parameters, name); });
  return agreeing(indices);
}

/// The pairs in which each indirect subscript of the writer is also the reader's.
Set surely_reaches(const Nest& nest, std::size_t writer, std::size_t reader, const Use& read) {
  Set sure;
  for (std::size_t axis = 0; const Expr& subscript : nest.statements[writer].target.operands()) {
    const Expr& wanted = read.access.operand(axis++);
    if (!affine(subscript))
      sure = sure & (subscript == wanted ? keeps_value(nest, subscript, writer, reader) : Set::nothing());
  }
  return sure;
}

/// The pairs in which, if the read happens, the writer or a statement in another branch is sure to have run.
Set surely_runs(const Nest& nest, std::size_t writer, std::size_t reader, const Use& read) {
  const Statement& writing = nest.statements[writer];
  if (writing.conditions.empty()) return {};
  std::vector<const Statement*> branches;
  for (std::size_t i = 0; i < nest.statements.size(); ++i)
    if (const Statement& other = nest.statements[i];
        other.target == writing.target && other.indices() == writing.indices() &&
        (i < reader) == (writer < reader) && !other.conditions.empty() &&
        has(std::array{other.conditions[0], opposite_of(other.conditions[0])}, writing.conditions[0]))
      branches.push_back(&other);
  // What the reader knows of a condition is about its own iteration.
  Set alike;
  for (const Expr& condition : writing.conditions)
    if (has(read.conditions, condition) || has(read.conditions, opposite_of(condition)))
      alike = alike & keeps_value(nest, condition, writer, reader);
  return one_runs(nest, branches, {}) | (alike & one_runs(nest, branches, read.conditions));
}

/// The read's iterations, each with all entries that its indirect subscripts may reach. One that is out of
/// bounds is skipped as the kernel runs.
Set at_worst(const Nest& nest, const Use& read) {
  Set set = read.domain;
  for (std::size_t axis = 0; axis < read.access.operands().size(); ++axis) {
    const auto exact = affine(read.access.operand(axis));
    if (exact && read.is_certain) continue;
    const Affine subscript = exact.value_or(entry_on(axis));
    const auto extent = affine(nest.at(read.variable()).extents->at(axis));
    set = set & (extent ? Set::between(0, subscript, *extent - 1) : Affine(0) <= subscript);
  }
  return set;
}

}  // namespace

Affine entry_on(std::size_t axis) { return Affine::named(fmt::format("@{}", axis)); }

Set touched(const Nest& nest, const Use& use) {
  Set set = use.domain;
  for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis) {
    const Expr& subscript = use.access.operand(axis);
    if (const auto exact = affine(subscript))
      set = set & same(entry_on(axis), *exact);
    else if (nest.at(use.variable()).is_distinct)
      for (const std::string& name : integers_in(subscript))
        set = set & same(Affine::named(fmt::format("@{} {}", text_of(subscript), name)), Affine::named(name));
  }
  return set;
}

Set meeting(const Nest& nest, const Statement& writer, const Use& use) {
  return touched(nest, store_of(writer)) & primed(nest, touched(nest, use));
}

Set primed(const Nest& nest, const Set& set) {
  return set.renamed([&](const std::string& name) {
    return is_entry_name(name) || has(nest.parameters, name) ? name : name + "'";
  });
}

Set unprimed(const Set& set) {
  return set.renamed([](const std::string& name) { return name.substr(0, name.find('\'')); });
}

Set agreeing(const Names& indices) {
  Set set;
  for (const std::string& index : indices) set = set & same(Affine::named(index), Affine::named(index + "'"));
  return set;
}

Set carried_by(std::span<const Loop> loops) {
  const std::string& index = loops.back().index;
  if (index.empty()) return Set::nothing();
  return agreeing(indices_of(loops.first(loops.size() - 1))) &
         (Affine::named(index) < Affine::named(index + "'"));
}

Set later_in(std::span<const Loop> loops) {
  const std::string& index = loops.back().index;
  return agreeing(indices_of(loops.first(loops.size() - 1))) &
         (Affine::named(index + "'") < Affine::named(index));
}

Set readers_in(const Nest& nest, const Set& pairs, const Use& read) {
  return unprimed(pairs.only(joined(nest.parameters, primed(nest, read.domain).names())));
}

Set precedes(const Nest& nest, std::size_t a, std::size_t b, std::vector<Loop> Statement::* order) {
  const auto shared = std::span(nest.statements[a].*order).first(nest.shared_loops(a, b, order));
  Set set = a < b ? agreeing(indices_of(shared)) : Set::nothing();
  for (std::size_t depth = 1; depth <= shared.size(); ++depth) set = set | carried_by(shared.first(depth));
  return set;
}

std::vector<Conflict> conflicts_on(const Nest& nest, const std::string& variable, Stretch stretch) {
  if (!nest.writes(variable)) return {};
  std::vector<Touches> users;
  for (const std::size_t position : nest.users(variable)) {
    if (position < stretch.begin || position >= stretch.end) continue;
    Touches& user = users.emplace_back(Touches{position});
    for (const Use& use : uses_of(nest.statements[position], variable)) {
      const Set set = touched(nest, use) & nest.assumptions;
      user.all = user.all | set;
      if (use.writes) user.written = set;
    }
  }
  std::vector<Conflict> conflicts;
  for (const Touches& second : users) {
    const Set all = primed(nest, second.all), written = primed(nest, second.written);
    for (const Touches& first : users)
      if (Set pairs = (first.written & all) | (first.all & written); !pairs.empty())
        conflicts.push_back({first.statement, second.statement, std::move(pairs)});
  }
  return conflicts;
}

std::vector<Exposure> exposed_reads(const Nest& nest, const std::string& variable, const Names& scope,
                                    bool hopeful, std::optional<Stretch> within) {
  std::vector<Exposure> exposed;
  std::vector<std::size_t> users = nest.users(variable);
  if (within) std::erase_if(users, [&](std::size_t i) { return i < within->begin || i >= within->end; });
  for (const std::size_t reader : users)
    for (const Use& read : uses_of(nest.statements[reader], variable)) {
      if (read.writes || (hopeful && !read.is_certain)) continue;
      const Set reads = primed(nest, touched(nest, read));
      Set left = primed(nest, hopeful ? read.domain : at_worst(nest, read)) & nest.assumptions;
      Names known = joined(nest.parameters, left.names());
      for (const std::size_t writer : users) {
        const Statement& writing = nest.statements[writer];
        if (!writing.writes(variable)) continue;
        const Set counted =
            hopeful ? Set()
                    : surely_reaches(nest, writer, reader, read) & surely_runs(nest, writer, reader, read);
        const Set pairs = touched(nest, store_of(writing)) & counted & reads & agreeing(scope) &
                          precedes(nest, writer, reader, &Statement::written);
        left = left - pairs.only(known);
        if (left.empty()) break;
      }
      std::erase_if(known, is_entry_name);
      if (!left.empty()) exposed.push_back({read, unprimed(left.only(known))});
    }
  return exposed;
}

bool moves_with(const Nest& nest, const Use& use, const std::string& index) {
  if (!has(integers_in(use.access), index)) return false;
  const Set domain = use.domain & nest.assumptions;
  const Set both = domain & domain.renamed(index, index + "'");
  return std::ranges::any_of(use.access.operands(), [&](const Expr& subscript) {
    const auto here = affine(subscript),
               there = affine(substituted(subscript, {{index, integer(index + "'")}}));
    return here ? !both.within(same(*here, *there)) : has(integers_in(subscript), index);
  });
}

}  // namespace opflow::loop
