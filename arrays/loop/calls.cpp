// Calls of one kernel from another. The callee's statements join the caller's, so that every analysis sees
// through the call. Only the generated code knows whether it is inlined.
#include <fmt/core.h>

#include <opflow/arrays/loop/call_binding.hpp>
#include <opflow/arrays/loop/callee.hpp>
#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>

namespace opflow::loop {
namespace {

/// Appends the callee's statements to the caller's, between the copies that its arguments need.
class CallWriter {
 public:
  explicit CallWriter(const CallBinding& call) : call_(call), caller_(call.caller), callee_(call.callee) {}

  void write(Promises& promises) {
    for (const Variable& variable : callee_.variables) {
      if (variable.is_temporary || call_.scalars.contains(variable.name))
        add_own(variable, call_.prefix + variable.name);
      for (const auto* views : {&call_.inputs, &call_.results})
        if (variable.streams && views->contains(variable.name) && !packs(variable.name))
          caller_.find(views->at(variable.name).variable)->streams = true;
    }
    for (const auto& [name, value] : call_.scalars) copy(name, {}, value);
    for (const auto& [name, passed] : call_.inputs)
      if (!call_.results.contains(name)) pass_input(name, passed);
    for (const auto& [name, passed] : call_.results) pass_result(name, passed);
    const std::size_t first = caller_.statements.size();
    add_statements();
    add_prefetches();
    const Stretch own{first, caller_.statements.size()};
    for (const auto& [name, passed] : call_.results)
      if (packs(name))
        copy(name, passed, targets_.at(name));
      else if (stays_distinct(name))
        std::ranges::copy(own.positions(), std::back_inserter(promises[passed.variable]));
  }

 private:
  /// `distinct` is about one call, so it holds here only if no other iteration passes the same entries.
  bool stays_distinct(const std::string& result) const {
    if (!callee_.at(result).is_distinct) return false;
    const Set own = call_.entries(result, call_.results.at(result));
    return (own & primed(caller_, own)).within(agreeing(call_.frame.indices()));
  }

  bool packs(const std::string& name) const {
    return has(call_.line.packed, name) || (call_.line.packs_all && callee_.at(name).rank() > 0) ||
           spoils_input(name);
  }

  /// Whether it is a result that would change another input by its starting values, or move one.
  bool spoils_input(const std::string& name) const {
    if (!call_.results.contains(name)) return false;
    const View& target = call_.results.at(name);
    const bool is_filled = call_.scalars.contains(name) ||
                           (call_.inputs.contains(name) && !call_.inputs.at(name).is_same(target));
    return std::ranges::any_of(call_.inputs, [&](const auto& input) {
      return input.second.reads(target.variable) ||
             (is_filled && input.first != name && input.second.variable == target.variable);
    });
  }

  /// The callee sees its inputs as they were before the call, even if it writes to the same array.
  void pass_input(const std::string& name, const View& passed) {
    const bool is_overwritten = std::ranges::any_of(call_.results, [&](const auto& result) {
      const View& written = result.second;
      if (written.variable != passed.variable || packs(result.first)) return false;
      // A sweep may reach one entry twice.
      if (written.is_same(passed) &&
          std::ranges::all_of(passed.axes, [](auto& axis) { return axis.position.has_value(); }))
        return overwrites_early(callee_, result.first, name);
      return !(call_.entries(result.first, written) & call_.entries(name, passed)).empty();
    });
    if (!packs(name) && !is_overwritten) return void(targets_.emplace(name, passed));
    add_packed(name);
    copy(name, targets_.at(name), passed);
  }

  void pass_result(const std::string& name, const View& passed) {
    if (packs(name)) add_packed(name);
    const View& target = targets_.emplace(name, passed).first->second;
    const Variable& formal = callee_.at(name);
    if (call_.scalars.contains(name)) return copy(name, target, load(call_.prefix + name, {}));
    const bool keeps_some =
        is_input(callee_, formal) || !(partly_written(callee_, formal) & callee_.assumptions).empty();
    const View& start = call_.inputs.contains(name) ? call_.inputs.at(name) : passed;
    if (start.is_same(target)) return;
    if (start.variable == target.variable)
      refuse(call_.line.place,
             fmt::format("'{}' is updated in place, and gets two parts of '{}'", name, start.variable),
             "pass the same part on both sides, or add {pack}");
    if (keeps_some) copy(name, target, start);
  }

  void add_packed(const std::string& name) {
    const std::string own = call_.prefix + name + "#packed";
    add_own(callee_.at(name), own);
    const Expr whole = load(own, {});
    targets_.emplace(name, view_of(
                               whole, callee_.at(name).rank(), [](auto&, auto) { return std::nullopt; },
                               call_.domain, call_.frame));
  }

  /// A temporary of the caller's, with room for any iteration of the call.
  void add_own(Variable variable, const std::string& name) {
    variable.extents = call_.extents_of(variable.name);
    for (Expr& extent : *variable.extents)
      if (const auto exact = affine(extent); exact && !call_.is_constant(extent))
        extent = everywhere(call_.frame.domain.highest(*exact, caller_.parameters), 0);
    if (!std::ranges::all_of(*variable.extents, [&](const Expr& e) { return call_.is_constant(e); }))
      refuse(call_.line.place, fmt::format("the size of '{}' changes from call to call", name),
             "make its extents affine");
    if (!variable.is_temporary) variable.memory.reset();
    variable.name = name;
    variable.is_temporary = true;
    variable.streams = false;
    variable.adopted.clear();
    caller_.variables.push_back(std::move(variable));
  }

  void copy(const std::string& name, const View& to, const View& from) {
    copy(name, to, call_.over(name, from).target);
  }

  /// Without a view, to the callee's own scalar.
  void copy(const std::string& name, const std::optional<View>& to, const Expr& value) {
    Statement statement = call_.over(name, to.value_or(View{call_.prefix + name}));
    statement.value = value;
    caller_.statements.push_back(std::move(statement));
  }

  Expr in_caller(const Expr& root) const {
    return rewritten(call_.translated(root), [&](const Expr& e) {
      if (!is_load(e)) return e;
      const auto target = targets_.find(name_of(e));
      if (target == targets_.end()) return load(call_.prefix + name_of(e), subscripts_of(e), e.place());
      return target->second.at(e.operands(), call_.extents_of(name_of(e)));
    });
  }

  void add_statements() {
    std::vector<Loop> outer = call_.frame.loops;
    if (!call_.line.is_inlined) outer.push_back({"", ++caller_.loop_count, call_.line.callee});
    for (Statement statement : callee_.statements) {
      statement.rewrite([&](const Expr& e) { return in_caller(e); });
      statement.domain = call_.translated(statement.domain);
      statement.instances = call_.translated(statement.instances);
      if (!statement.is_barrier())
        statement.conditions.insert(statement.conditions.begin(), call_.frame.conditions.begin(),
                                    call_.frame.conditions.end());
      for (auto* loops : {&statement.loops, &statement.written}) {
        for (Loop& loop : *loops)
          loop = {call_.index_name(loop.index), loop.id + caller_.loop_count, loop.callee};
        loops->insert(loops->begin(), outer.begin(), outer.end());
      }
      caller_.statements.push_back(std::move(statement));
    }
    caller_.loop_count += callee_.loop_count;
    for (const auto& [index, tag] : callee_.tags) caller_.tags[call_.index_name(index)] = tag;
  }

  void add_prefetches() {
    for (Prefetch prefetch : callee_.prefetches) {
      const bool is_passed = targets_.contains(prefetch.array) && !callee_.writes(prefetch.array);
      prefetch.array = targets_.contains(prefetch.array) ? targets_.at(prefetch.array).variable
                                                         : call_.prefix + prefetch.array;
      // No launch may write what it prefetches, as one with a packed copy or an update in place would.
      if (is_passed && is_written_here(prefetch.array)) continue;
      for (std::string& index : prefetch.loops) index = call_.index_name(index);
      caller_.prefetches.push_back(prefetch);
    }
  }

  bool is_written_here(const std::string& array) const {
    return array.starts_with(call_.prefix) || std::ranges::any_of(call_.results, [&](const auto& result) {
             return result.second.variable == array;
           });
  }

  const CallBinding& call_;
  Nest& caller_;
  const Nest& callee_;
  /// By the callee's names, what its statements use: what is passed, or a packed copy.
  std::map<std::string, View> targets_;
};

}  // namespace

void expand_call(const CallBinding& call, Promises& promises) { CallWriter(call).write(promises); }

}  // namespace opflow::loop
