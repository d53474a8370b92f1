#include <opflow/arrays/loop/call_binding.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/callee.hpp>
#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

/// As far as the caller's statements so far tell it.
std::optional<Expr> known_extent(const Nest& caller, const std::string& variable, std::size_t axis) {
  if (const auto& declared = caller.at(variable).extents)
    return axis < declared->size() ? std::optional(declared->at(axis)) : std::nullopt;
  const bool is_written = std::ranges::any_of(caller.statements, [&](const Statement& s) {
    return s.writes(variable) && axis < s.target.operands().size();
  });
  return is_written || caller.at(variable).adopted.contains(axis) ? inferred_extent(caller, variable, axis)
                                                                  : std::nullopt;
}

}  // namespace

CallBinding::CallBinding(Nest& caller, const IndexDomain& domain, const Line& line, const Nest& callee,
                         const Statement& frame, std::string prefix)
    : caller(caller), domain(domain), line(line), callee(callee), frame(frame), prefix(std::move(prefix)) {
  for (std::size_t i = 0; const std::string& name : results_of(callee))
    results.emplace(name, view(name, line.targets[i++]));
  for (std::size_t i = 0; i < line.values.size(); ++i) take(line.keywords[i], line.values[i]);
  solve_parameters();
  for (const auto* views : {&inputs, &results})
    for (const auto& [name, passed] : *views) check(callee.at(name), passed);
  check_results();
  add_requirements();
}

View CallBinding::view(const std::string& name, const Expr& argument) const {
  const int rank = callee.at(name).rank();
  View made = view_of(argument, rank, std::bind_front(known_extent, std::cref(caller)), domain, frame);
  const Variable& array = caller.at(made.variable);
  std::size_t own_rank = array.extents ? array.extents->size() : made.subscripts.size();
  for (const Use& use : caller.uses(array.name)) own_rank = use.access.operands().size();
  if (std::ssize(made.axes) != rank || own_rank != made.subscripts.size())
    refuse(line.place,
           fmt::format("'{}' of '{}' has {} axes, and what is passed of '{}' has {}", name, line.callee, rank,
                       array.name, own_rank == made.subscripts.size() ? made.axes.size() : own_rank),
           "pass a slice for each axis, as in a[i, :], or a sweep such as [j, k]: a[4*j + k]");
  for (int axis = 0; axis < rank; ++axis) made.axes[axis].is_checked = is_checked(callee, name, axis);
  return made;
}

void CallBinding::take(const std::string& name, const Expr& value) {
  const bool is_part =
      std::ranges::any_of(nodes_of(value), [](auto& e) { return is_slice(e) || is_sweep(e); });
  if (has(callee.parameters, name)) {
    if (!affine(value))
      refuse(line.place, fmt::format("the parameter '{}' of '{}' is not affine here", name, line.callee),
             "let it depend only on indices and parameters");
    parameters.emplace(name, value);
  } else if (callee.at(name).rank() > 0 || is_part) {
    inputs.emplace(name, view(name, value));
  } else {
    if (is_load(value)) view(name, value);
    scalars.emplace(name, value);
  }
}

/// Each parameter that is not given comes from an extent in which it is the only one unknown.
void CallBinding::solve_parameters() {
  bool has_open_slice = false;
  for (std::size_t round = 0; round < callee.parameters.size(); ++round)
    for (const auto* views : {&inputs, &results})
      for (const auto& [name, passed] : *views)
        for (std::size_t axis = 0; axis < passed.axes.size(); ++axis) {
          has_open_slice |= !passed.axes[axis].extent;
          if (passed.axes[axis].extent) solve(callee.at(name).extents->at(axis), *passed.axes[axis].extent);
        }
  for (const std::string& name : callee.parameters) {
    if (parameters.contains(name)) continue;
    if (!has_open_slice)
      refuse(line.place, fmt::format("nothing gives the parameter '{}' of '{}'", name, line.callee),
             fmt::format("pass it, as in {}=4", name));
    parameters.emplace(name, integer(caller.parameters.emplace_back(prefix + name)));
  }
}

void CallBinding::solve(const Expr& formal, const Expr& actual) {
  Names unknown = integers_in(formal);
  std::erase_if(unknown, [&](const std::string& name) { return parameters.contains(name); });
  const auto left = affine(translated(formal));
  if (unknown.size() != 1 || !left) return;
  const std::string name = prefix + unknown[0];
  const Set equation = same(*left, *affine(actual));
  Names known = equation.names();
  std::erase(known, name);
  if (!equation.bounds({name})) return;
  const Affine value = equation.lowest(Affine::named(name), known);
  if (equation.within(same(Affine::named(name), value))) parameters.emplace(unknown[0], everywhere(value, 0));
}

void CallBinding::check(const Variable& formal, const View& passed) const {
  const std::vector<Expr> extents = extents_of(formal.name);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto& position = passed.axes[axis].position;
    const auto& extent = passed.axes[axis].extent;
    if (!extent && passed.subscripts[*position].op() == Op::Input && is_constant(extents[axis]))
      caller.find(passed.variable)->adopted.emplace(*position, extents[axis]);
    if (const auto needed = affine(extents[axis]); needed && extent)
      require(Set() - same(larger(*needed, 0), larger(*affine(*extent), 0)),
              fmt::format("axis {} of '{}' in '{}' has the extent {}, but is passed {}", axis, formal.name,
                          line.callee, text_of(extents[axis]), text_of(*extent)),
              "pass a slice of that length");
  }
  Variable& array = *caller.find(passed.variable);
  if (formal.dtype && array.dtype && formal.dtype != array.dtype)
    throw TypeError(line.place,
                    fmt::format("'{}' takes {} for '{}', but '{}' is {}", line.callee,
                                to_string(*formal.dtype), formal.name, array.name, to_string(*array.dtype)),
                    "declare them alike, or leave the callee's dtype out");
  if (formal.dtype) array.dtype = formal.dtype;
  if (!array.entry) array.entry = formal.entry;
}

/// The callee takes its results for separate arrays that stay where they are.
void CallBinding::check_results() const {
  for (const auto& [name, one] : results)
    for (const auto& [other_name, other] : results) {
      if (one.reads(other.variable))
        refuse(line.place,
               fmt::format("the call writes '{}', which also says where a result goes", other.variable),
               "copy those subscripts to a temporary first");
      if (name >= other_name || one.variable != other.variable || is_indirect(over(name, one).target) ||
          is_indirect(over(other_name, other).target))
        continue;
      const Names known = joined(caller.parameters, frame.indices());
      require((entries(name, one) & entries(other_name, other)).only(known),
              fmt::format("the results '{}' and '{}' of '{}' overlap", name, other_name, line.callee),
              "give each a part of its own");
    }
}

void CallBinding::add_requirements() const {
  for (const Requirement& own : callee.requirements)
    require(translated(own.broken), fmt::format("in '{}', {}", line.callee, own.cause), own.fix);
  require(translated(Set() - callee.assumptions),
          fmt::format("'{}' assumes {}, which is not so", line.callee, text_of(callee.assumptions.expr())),
          "pass other sizes, or drop the assumption");
}

void CallBinding::require(const Set& violation, const std::string& cause, const std::string& fix) const {
  caller.require({violation & frame.domain, line.place, cause, fix}, frame.domain);
}

std::string CallBinding::index_name(const std::string& index) const {
  return index.empty() ? "" : line.callee + "." + index;
}

std::string CallBinding::own_name(const std::string& name) const {
  return has(callee.parameters, name) ? prefix + name : index_name(name);
}

Expr CallBinding::translated(const Expr& e) const {
  std::map<std::string, Expr> values = parameters;
  for (const std::string& name : integers_in(e)) values.emplace(name, integer(own_name(name)));
  return substituted(e, values);
}

Set CallBinding::translated(const Set& original) const {
  Set set = original.renamed([&](const std::string& name) { return own_name(name); });
  for (const auto& [name, value] : parameters)
    if (value != integer(prefix + name)) set = set.with(prefix + name, *affine(value));
  return set & frame.domain;
}

std::vector<Expr> CallBinding::extents_of(const std::string& name) const {
  std::vector<Expr> extents = *callee.at(name).extents;
  for (Expr& extent : extents) extent = translated(extent);
  return extents;
}

bool CallBinding::is_constant(const Expr& e) const {
  return std::ranges::all_of(integers_in(e),
                             [&](const std::string& name) { return has(caller.parameters, name); });
}

Statement CallBinding::over(const std::string& name, const View& passed) const {
  Statement statement = frame;
  const std::vector<Expr> extents = extents_of(name);
  std::vector<Expr> indices;
  for (const Expr& extent : extents) {
    const std::string index = fmt::format("{}.{}{}", line.callee, name + "#", indices.size());
    if (!affine(extent))
      refuse(line.place, fmt::format("'{}' cannot be copied", name), "make its extents affine");
    indices.push_back(integer(index));
    statement.loops.push_back(caller.new_loop(index));
    statement.domain = statement.domain & Set::between(0, Affine::named(index), *affine(extent) - 1);
  }
  statement.written = statement.loops;
  statement.instances = statement.domain;
  statement.target = passed.at(indices, extents);
  return statement;
}

Set CallBinding::entries(const std::string& name, const View& passed) const {
  const Statement all = over(name, passed);
  return touched(caller, store_of(all)).without(indices_of(std::span(all.loops).subspan(frame.loops.size())));
}

}  // namespace opflow::loop
