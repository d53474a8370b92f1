#include <opflow/core/loop/calls.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/loop/callee.hpp>
#include <opflow/core/loop/dependence.hpp>
#include <opflow/core/loop/extents.hpp>

namespace opflow::loop {
class CallExpander::Site {
 public:
  Site(CallExpander& expander, const Line& call, const Nest& callee, const Statement& frame)
      : expander_(expander), caller_(expander.caller_), call_(call), callee_(callee), frame_(frame) {
    const int count = ++expander.call_counts_[call.callee];
    prefix_ = count == 1 ? call.callee + "." : fmt::format("{}.{}.", call.callee, count);
    const Names results = results_of(callee);
    for (std::size_t i = 0; i < results.size(); ++i)
      results_.emplace(results[i], view(results[i], call.targets[i]));
    for (std::size_t i = 0; i < call.values.size(); ++i) take(call.keywords[i], call.values[i]);
  }

  void expand() {
    solve_parameters();
    for (const auto* views : {&inputs_, &results_})
      for (const auto& [name, passed] : *views) check(callee_.at(name), passed);
    check_results();
    for (const Variable& variable : callee_.variables)
      if (variable.is_temporary || scalars_.contains(variable.name))
        add_own(variable, prefix_ + variable.name);
    for (const auto& [name, value] : scalars_) copy(name, {}, value);
    for (const auto& [name, passed] : inputs_)
      if (!results_.contains(name)) pass_input(name, passed);
    for (const auto& [name, passed] : results_) pass_result(name, passed);
    const std::size_t first = caller_.statements.size();
    add_statements();
    note_promises(first);
    for (const auto& [name, passed] : results_)
      if (packs(name)) copy(name, passed, targets_.at(name));
    add_requirements();
  }

 private:
  View view(const std::string& name, const Expr& argument) const {
    const int rank = callee_.at(name).rank();
    View made = view_of(argument, rank, std::bind_front(&CallExpander::extent_of, &expander_),
                        expander_.domain_, frame_);
    const Variable& array = caller_.at(made.variable);
    std::size_t own_rank = array.extents ? array.extents->size() : made.subscripts.size();
    for (const std::size_t user : caller_.users(array.name))
      for (const Use& use : uses_of(caller_.statements[user]))
        if (use.variable() == array.name) own_rank = use.access.operands().size();
    if (std::ssize(made.axes) != rank || own_rank != made.subscripts.size())
      refuse(call_.place,
             fmt::format("'{}' of '{}' has {} axes, and what is passed of '{}' has {}", name, call_.callee,
                         rank, array.name, own_rank == made.subscripts.size() ? made.axes.size() : own_rank),
             "pass a slice for each axis, as in a[i, :], or a sweep such as [j, k]: a[4*j + k]");
    for (int axis = 0; axis < rank; ++axis) made.axes[axis].is_checked = is_checked(callee_, name, axis);
    return made;
  }

  void take(const std::string& name, const Expr& value) {
    const bool is_part =
        std::ranges::any_of(nodes_of(value), [](auto& e) { return is_slice(e) || is_sweep(e); });
    if (has(callee_.parameters, name)) {
      if (!affine(value))
        refuse(call_.place, fmt::format("the parameter '{}' of '{}' is not affine here", name, call_.callee),
               "let it depend only on indices and parameters");
      parameters_.emplace(name, value);
    } else if (callee_.at(name).rank() > 0 || is_part) {
      inputs_.emplace(name, view(name, value));
    } else {
      if (is_load(value)) view(name, value);
      scalars_.emplace(name, value);
    }
  }

  /// Each parameter that is not given comes from an extent in which it is the only one unknown.
  void solve_parameters() {
    bool has_open_slice = false;
    for (std::size_t round = 0; round < callee_.parameters.size(); ++round)
      for (const auto* views : {&inputs_, &results_})
        for (const auto& [name, passed] : *views)
          for (std::size_t axis = 0; axis < passed.axes.size(); ++axis) {
            has_open_slice |= !passed.axes[axis].extent;
            if (passed.axes[axis].extent)
              solve(callee_.at(name).extents->at(axis), *passed.axes[axis].extent);
          }
    for (const std::string& name : callee_.parameters) {
      if (parameters_.contains(name)) continue;
      if (!has_open_slice)
        refuse(call_.place, fmt::format("nothing gives the parameter '{}' of '{}'", name, call_.callee),
               fmt::format("pass it, as in {}=4", name));
      parameters_.emplace(name, integer(caller_.parameters.emplace_back(prefix_ + name)));
    }
  }

  void solve(const Expr& formal, const Expr& actual) {
    Names unknown = integers_in(formal);
    std::erase_if(unknown, [&](const std::string& name) { return parameters_.contains(name); });
    const auto left = affine(translated(formal));
    if (unknown.size() != 1 || !left) return;
    const std::string name = prefix_ + unknown[0];
    const Set equation = same(*left, *affine(actual));
    Names known = equation.names();
    std::erase(known, name);
    if (!equation.bounds({name})) return;
    const Affine value = equation.lowest(Affine::named(name), known);
    if (equation.within(same(Affine::named(name), value)))
      parameters_.emplace(unknown[0], everywhere(value, 0));
  }

  void check(const Variable& formal, const View& passed) {
    const std::vector<Expr> extents = extents_of(formal.name);
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const auto& position = passed.axes[axis].position;
      const auto& extent = passed.axes[axis].extent;
      if (!extent && passed.subscripts[*position].op() == Op::Input && is_constant_here(extents[axis]))
        caller_.find(passed.variable)->adopted.emplace(*position, extents[axis]);
      if (const auto needed = affine(extents[axis]); needed && extent)
        require(Set() - same(larger(*needed, 0), larger(*affine(*extent), 0)),
                fmt::format("axis {} of '{}' in '{}' has the extent {}, but is passed {}", axis, formal.name,
                            call_.callee, text_of(extents[axis]), text_of(*extent)),
                "pass a slice of that length");
    }
    Variable& array = *caller_.find(passed.variable);
    if (formal.dtype && array.dtype && formal.dtype != array.dtype)
      throw TypeError(
          complaint(to_string(call_.place),
                    fmt::format("'{}' takes {} for '{}', but '{}' is {}", call_.callee,
                                to_string(*formal.dtype), formal.name, array.name, to_string(*array.dtype)),
                    "declare them alike, or leave the callee's dtype out"));
    if (formal.dtype) array.dtype = formal.dtype;
    if (!array.entry) array.entry = formal.entry;
    array.streams |= formal.streams && !packs(formal.name);
  }

  /// The callee takes its results for separate arrays that stay where they are.
  void check_results() {
    for (const auto& [name, one] : results_)
      for (const auto& [other_name, other] : results_) {
        if (one.reads(other.variable))
          refuse(call_.place,
                 fmt::format("the call writes '{}', which also says where a result goes", other.variable),
                 "copy those subscripts to a temporary first");
        if (name >= other_name || one.variable != other.variable || is_indirect(over(name, one).target) ||
            is_indirect(over(other_name, other).target))
          continue;
        Names known = caller_.parameters;
        add_names(known, frame_.indices());
        require((entries(name, one) & entries(other_name, other)).only(known),
                fmt::format("the results '{}' and '{}' of '{}' overlap", name, other_name, call_.callee),
                "give each a part of its own");
      }
  }

  /// `distinct` is about one call, so it holds here only if no other iteration passes the same entries.
  void note_promises(std::size_t first) {
    for (const auto& [name, passed] : results_) {
      if (!callee_.at(name).is_distinct || packs(name)) continue;
      const Set own = entries(name, passed);
      if ((own & primed(caller_, own)).within(agreeing(frame_.indices())))
        for (std::size_t i = first; i < caller_.statements.size(); ++i)
          expander_.promised_[passed.variable].push_back(i);
    }
  }

  bool is_constant_here(const Expr& e) const {
    return std::ranges::all_of(integers_in(e),
                               [&](const std::string& name) { return has(caller_.parameters, name); });
  }

  bool packs(const std::string& name) const {
    return has(call_.packed, name) || (call_.packs_all && callee_.at(name).rank() > 0) || spoils_input(name);
  }

  /// Whether it is a result that would change another input by its starting values, or move one.
  bool spoils_input(const std::string& name) const {
    if (!results_.contains(name)) return false;
    const View& target = results_.at(name);
    const bool is_filled =
        scalars_.contains(name) || (inputs_.contains(name) && !inputs_.at(name).is_same(target));
    return std::ranges::any_of(inputs_, [&](const auto& input) {
      return input.second.reads(target.variable) ||
             (is_filled && input.first != name && input.second.variable == target.variable);
    });
  }

  /// The callee sees its inputs as they were before the call, even if it writes to the same array.
  void pass_input(const std::string& name, const View& passed) {
    const bool is_overwritten = std::ranges::any_of(results_, [&](const auto& result) {
      const View& written = result.second;
      if (written.variable != passed.variable || packs(result.first)) return false;
      // A sweep may reach one entry twice.
      if (written.is_same(passed) &&
          std::ranges::all_of(passed.axes, [](auto& axis) { return axis.position.has_value(); }))
        return overwrites_early(callee_, result.first, name);
      return !(entries(result.first, written) & entries(name, passed)).empty();
    });
    if (!packs(name) && !is_overwritten) return void(targets_.emplace(name, passed));
    add_packed(name);
    copy(name, targets_.at(name), passed);
  }

  void pass_result(const std::string& name, const View& passed) {
    if (packs(name)) add_packed(name);
    const View& target = targets_.emplace(name, passed).first->second;
    const Variable& formal = callee_.at(name);
    if (scalars_.contains(name)) return copy(name, target, load(prefix_ + name, {}));
    const bool keeps_some =
        is_input(callee_, formal) || !(partly_written(callee_, formal) & callee_.assumptions).empty();
    const View& start = inputs_.contains(name) ? inputs_.at(name) : passed;
    if (start.is_same(target)) return;
    if (start.variable == target.variable)
      refuse(call_.place,
             fmt::format("'{}' is updated in place, and gets two parts of '{}'", name, start.variable),
             "pass the same part on both sides, or add {pack}");
    if (keeps_some) copy(name, target, start);
  }

  void add_packed(const std::string& name) {
    const std::string own = prefix_ + name + "#packed";
    add_own(callee_.at(name), own);
    const Expr whole = load(own, {});
    targets_.emplace(name, view_of(
                               whole, callee_.at(name).rank(), [](auto&, auto) { return std::nullopt; },
                               expander_.domain_, frame_));
  }

  /// A temporary of the caller's, with room for any iteration of the call.
  void add_own(Variable variable, const std::string& name) {
    variable.extents = extents_of(variable.name);
    for (Expr& extent : *variable.extents)
      if (const auto exact = affine(extent); exact && !is_constant_here(extent))
        extent = everywhere(frame_.domain.highest(*exact, caller_.parameters), 0);
    if (!std::ranges::all_of(*variable.extents, [&](const Expr& e) { return is_constant_here(e); }))
      refuse(call_.place, fmt::format("the size of '{}' changes from call to call", name),
             "make its extents affine");
    if (!variable.is_temporary) variable.memory.reset();
    variable.name = name;
    variable.is_temporary = true;
    variable.streams = false;
    variable.adopted.clear();
    caller_.variables.push_back(std::move(variable));
  }

  /// A statement that visits each entry of an argument, with the load of that entry as its target.
  Statement over(const std::string& name, const View& passed) const {
    Statement statement = frame_;
    const std::vector<Expr> extents = extents_of(name);
    std::vector<Expr> indices;
    for (const Expr& extent : extents) {
      const std::string index = fmt::format("{}.{}{}", call_.callee, name + "#", indices.size());
      if (!affine(extent))
        refuse(call_.place, fmt::format("'{}' cannot be copied", name), "make its extents affine");
      indices.push_back(integer(index));
      statement.loops.push_back(caller_.new_loop(index));
      statement.domain = statement.domain & Set::between(0, Affine::named(index), *affine(extent) - 1);
    }
    statement.written = statement.loops;
    statement.instances = statement.domain;
    statement.target = passed.at(indices, extents);
    return statement;
  }

  Set entries(const std::string& name, const View& passed) const {
    const Statement all = over(name, passed);
    return touched(caller_, uses_of(all).back())
        .without(indices_of(std::span(all.loops).subspan(frame_.loops.size())));
  }

  void copy(const std::string& name, const View& to, const View& from) {
    copy(name, to, over(name, from).target);
  }

  /// Without a view, to the callee's own scalar.
  void copy(const std::string& name, const std::optional<View>& to, const Expr& value) {
    Statement statement = over(name, to.value_or(View{prefix_ + name}));
    statement.value = value;
    caller_.statements.push_back(std::move(statement));
  }

  std::string index_name(const std::string& index) const {
    return index.empty() ? "" : call_.callee + "." + index;
  }

  std::string own_name(const std::string& name) const {
    return has(callee_.parameters, name) ? prefix_ + name : index_name(name);
  }

  Expr translated(const Expr& root) const {
    std::map<std::string, Expr> values = parameters_;
    for (const std::string& name : integers_in(root)) values.emplace(name, integer(own_name(name)));
    return rewritten(substituted(root, values), [&](const Expr& e) {
      if (!is_load(e)) return e;
      const auto target = targets_.find(name_of(e));
      if (target == targets_.end()) return load(prefix_ + name_of(e), subscripts_of(e), e.place());
      return target->second.at(e.operands(), extents_of(name_of(e)));
    });
  }

  Set translated(const Set& original) const {
    Set set = original.renamed([&](const std::string& name) { return own_name(name); });
    for (const auto& [name, value] : parameters_)
      if (value != integer(prefix_ + name)) set = set.with(prefix_ + name, *affine(value));
    return set & frame_.domain;
  }

  std::vector<Expr> extents_of(const std::string& name) const {
    std::vector<Expr> extents = *callee_.at(name).extents;
    for (Expr& extent : extents) extent = translated(extent);
    return extents;
  }

  void add_statements() {
    std::vector<Loop> outer = frame_.loops;
    if (!call_.is_inlined) outer.push_back({"", ++caller_.loop_count, call_.callee});
    for (Statement statement : callee_.statements) {
      statement.rewrite([&](const Expr& e) { return translated(e); });
      statement.domain = translated(statement.domain);
      statement.instances = translated(statement.instances);
      if (!statement.is_barrier())
        statement.conditions.insert(statement.conditions.begin(), frame_.conditions.begin(),
                                    frame_.conditions.end());
      for (auto* loops : {&statement.loops, &statement.written}) {
        for (Loop& loop : *loops) loop = {index_name(loop.index), loop.id + caller_.loop_count, loop.callee};
        loops->insert(loops->begin(), outer.begin(), outer.end());
      }
      caller_.statements.push_back(std::move(statement));
    }
    caller_.loop_count += callee_.loop_count;
    for (const auto& [index, tag] : callee_.tags) caller_.tags[index_name(index)] = tag;
    for (Prefetch prefetch : callee_.prefetches) {
      const bool is_passed = targets_.contains(prefetch.array) && !callee_.writes(prefetch.array);
      prefetch.array =
          targets_.contains(prefetch.array) ? targets_.at(prefetch.array).variable : prefix_ + prefetch.array;
      // No launch may write what it prefetches, as one with a packed copy or an update in place would.
      if (is_passed && is_written_here(prefetch.array)) continue;
      for (std::string& index : prefetch.loops) index = index_name(index);
      caller_.prefetches.push_back(prefetch);
    }
  }

  bool is_written_here(const std::string& array) const {
    return array.starts_with(prefix_) ||
           std::ranges::any_of(results_, [&](const auto& result) { return result.second.variable == array; });
  }

  void add_requirements() {
    for (const Requirement& own : callee_.requirements)
      require(translated(own.broken), fmt::format("in '{}', {}", call_.callee, own.cause), own.fix);
    require(
        translated(Set() - callee_.assumptions),
        fmt::format("'{}' assumes {}, which is not so", call_.callee, text_of(callee_.assumptions.expr())),
        "pass other sizes, or drop the assumption");
  }

  void require(const Set& violation, const std::string& cause, const std::string& fix) {
    caller_.require({violation & frame_.domain, call_.place, cause, fix}, frame_.domain);
  }

  CallExpander& expander_;
  Nest& caller_;
  const Line& call_;
  const Nest& callee_;
  const Statement& frame_;
  /// Of the callee's temporaries and parameters. Its loops are named alike in all calls.
  std::string prefix_;
  // By the callee's names.
  std::map<std::string, Expr> parameters_;
  std::map<std::string, Expr> scalars_;
  std::map<std::string, View> inputs_;
  std::map<std::string, View> results_;
  /// What the callee's statements use: what is passed, or a packed copy.
  std::map<std::string, View> targets_;
};

std::optional<Expr> CallExpander::extent_of(const std::string& variable, std::size_t axis) const {
  if (const auto& declared = caller_.at(variable).extents)
    return axis < declared->size() ? std::optional(declared->at(axis)) : std::nullopt;
  const bool is_written = std::ranges::any_of(caller_.statements, [&](const Statement& s) {
    return is_load(s.target) && name_of(s.target) == variable && axis < s.target.operands().size();
  });
  return is_written || caller_.at(variable).adopted.contains(axis) ? inferred_extent(caller_, variable, axis)
                                                                   : std::nullopt;
}

void CallExpander::expand(const Line& call, const Nest& callee, const Statement& frame) {
  Site(*this, call, callee, frame).expand();
}

void CallExpander::pass_on_promises() {
  for (const auto& [array, statements] : promised_) {
    bool covers_all = true;
    for (const std::size_t user : caller_.users(array))
      covers_all = covers_all && (has(statements, user) || !uses_indirectly(caller_.statements[user], array));
    caller_.find(array)->is_distinct |= covers_all;
  }
}

}  // namespace opflow::loop
