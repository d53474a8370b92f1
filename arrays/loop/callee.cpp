#include <opflow/arrays/loop/callee.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {

Names arguments_of(const Nest& nest) {
  Names names;
  for (const Variable& variable : nest.variables)
    if (!variable.is_temporary) names.push_back(variable.name);
  return names;
}

Names results_of(const Nest& nest) {
  Names names = arguments_of(nest);
  std::erase_if(names, [&](const std::string& name) { return !nest.writes(name); });
  return names;
}

bool is_input(const Nest& nest, const Variable& variable) {
  return !variable.is_temporary &&
         (!nest.writes(variable.name) || !exposed_reads(nest, variable.name).empty());
}

bool overwrites_early(const Nest& nest, const std::string& result, const std::string& input) {
  for (const std::size_t writer : nest.users(result)) {
    if (!nest.statements[writer].writes(result)) continue;
    for (const std::size_t reader : nest.users(input))
      for (const Use& read : uses_of(nest.statements[reader], input)) {
        const Set pairs = meeting(nest, nest.statements[writer], read);
        // In a parallel callee any two iterations may come in either order.
        const Set order = writer == reader ? Set() - agreeing(nest.statements[reader].indices())
                                           : precedes(nest, writer, reader, &Statement::written);
        if (!(pairs & order).empty()) return true;
      }
  }
  return false;
}

bool is_checked(const Nest& nest, const std::string& array, std::size_t axis) {
  return std::ranges::any_of(nest.uses(array), [&](const Use& use) { return needs_check(nest, use, axis); });
}

void match_arguments(Line& call, const Nest& callee) {
  const Names results = results_of(callee);
  Names order, required;
  for (const Variable& variable : callee.variables)
    if (is_input(callee, variable)) {
      order.push_back(variable.name);
      if (!has(results, variable.name)) required.push_back(variable.name);
    }
  add_names(order, callee.parameters);
  const std::string usage = fmt::format("'{}' takes {} and gives {}", call.callee,
                                        order.empty() ? "nothing" : quoted_list(order), quoted_list(results));
  if (call.targets.size() != results.size())
    refuse(call.place,
           fmt::format("the call has {} results, and the kernel {}", call.targets.size(), results.size()),
           usage);
  for (std::size_t i = 0; i < call.keywords.size(); ++i) {
    std::string& keyword = call.keywords[i];
    if (keyword.empty() && i >= order.size()) refuse(call.place, "the call has too many arguments", usage);
    if (keyword.empty()) keyword = order[i];
    if (!has(order, keyword))
      refuse(call.place, fmt::format("the kernel has no argument '{}'", keyword), usage);
    if (has(std::span(call.keywords).first(i), keyword))
      refuse(call.place, fmt::format("the argument '{}' is given twice", keyword), usage);
  }
  for (const std::string& name : required)
    if (!has(call.keywords, name))
      refuse(call.place, fmt::format("the argument '{}' is missing", name), usage);
  add_names(required, results);
  for (const std::string& name : call.packed)
    if (!has(required, name)) refuse(call.place, fmt::format("there is no array '{}' to pack", name), usage);
}

}  // namespace opflow::loop
