#include <opflow/core/loop/dependence.hpp>

#include <fmt/core.h>

namespace opflow::loop {
namespace {

bool is_entry_name(const std::string& name) { return name.starts_with('@'); }

struct Touches {
  std::size_t statement;
  Set all = Set::nothing();
  Set written = Set::nothing();
};

/// Whether each of the write's conditions is one of the read's, or has its opposite on another write.
bool surely_writes(const Nest& nest, const Statement& writer, const Use& read) {
  return std::ranges::all_of(writer.conditions, [&](const Expr& condition) {
    const Expr opposite = applies(condition, Function::Not) ? condition.operand(0) : !condition;
    return has(read.conditions, condition) ||
           std::ranges::any_of(nest.statements, [&](const Statement& other) {
             return other.target == writer.target && has(other.conditions, opposite);
           });
  });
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

Set primed(const Nest& nest, const Set& set) {
  return set.renamed([&](const std::string& name) {
    return is_entry_name(name) || has(nest.parameters, name) ? name : name + "'";
  });
}

Set agreeing(const Names& indices) {
  Set set;
  for (const std::string& index : indices) set = set & same(Affine::named(index), Affine::named(index + "'"));
  return set;
}

Names indices_of(std::span<const Loop> loops) {
  Names names;
  for (const Loop& loop : loops)
    if (!loop.index.empty()) names.push_back(loop.index);
  return names;
}

Set carried_by(std::span<const Loop> loops) {
  const std::string& index = loops.back().index;
  if (index.empty()) return Set::nothing();
  return agreeing(indices_of(loops.first(loops.size() - 1))) &
         (Affine::named(index) < Affine::named(index + "'"));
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
    for (const Use& use : uses_of(nest.statements[position])) {
      if (use.variable() != variable) continue;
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
                                    bool hopeful) {
  std::vector<Exposure> exposed;
  const std::vector<std::size_t> users = nest.users(variable);
  for (const std::size_t reader : users)
    for (const Use& read : uses_of(nest.statements[reader])) {
      if (read.writes || read.variable() != variable || (hopeful && !read.is_certain)) continue;
      const Set reads = primed(nest, touched(nest, read));
      const Names kept = primed(nest, read.domain).names();
      Set left = primed(nest, read.domain) & nest.assumptions;
      for (const std::size_t writer : users) {
        const Statement& writing = nest.statements[writer];
        if (name_of(writing.target) != variable || !(hopeful || surely_writes(nest, writing, read))) continue;
        const Set pairs = touched(nest, uses_of(writing).back()) & reads & agreeing(scope) &
                          precedes(nest, writer, reader, &Statement::written);
        Names known = nest.parameters;
        add_names(known, kept);
        left = left - pairs.only(known);
        if (left.empty()) break;
      }
      if (!left.empty())
        exposed.push_back(
            {read, left.renamed([](const std::string& name) { return name.substr(0, name.find('\'')); })});
    }
  return exposed;
}

bool moves_with(const Nest& nest, const Use& use, const std::string& index) {
  if (!has(integers_in(use.access), index)) return false;
  const Set domain = use.domain & nest.assumptions;
  const Set both =
      domain & domain.renamed([&](const std::string& name) { return name == index ? name + "'" : name; });
  return std::ranges::any_of(use.access.operands(), [&](const Expr& subscript) {
    const auto here = affine(subscript),
               there = affine(substituted(subscript, {{index, integer(index + "'")}}));
    return here ? !both.within(same(*here, *there)) : has(integers_in(subscript), index);
  });
}

}  // namespace opflow::loop
