// A transformation is right if any two iterations that touch one entry, and write it, keep their order.
#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/schedule.hpp>

namespace opflow::loop {
namespace {

/// Whether it is like x += a, whose iterations can come in any order, one at a time.
bool accumulates(const Statement& statement) {
  using enum Function;
  constexpr std::array kAnyOrder{Add, Subtract, Multiply, Min, Max, And, Or};
  const Expr& value = statement.value;
  if (std::ranges::none_of(kAnyOrder, std::bind_front(applies, value)) ||
      value.operand(0) != statement.target)
    return false;
  std::vector<Expr> rest = statement.conditions;
  rest.push_back(value.operand(1));
  return !has(loaded_in(rest), name_of(statement.target));
}

[[noreturn]] void report(const Nest& nest, const Variable& variable, const Conflict& conflict,
                         const Set& wrong) {
  const Statement &first = nest.statements[conflict.first], &second = nest.statements[conflict.second];
  const LoopParameters example = wrong.example();
  const auto value = [&](const std::string& name) { return example.contains(name) ? example.at(name) : 0; };
  const auto iteration = [&](const Statement& statement, const char* mark) {
    LoopParameters own;
    for (const std::string& index : statement.indices()) own[index] = value(index + mark);
    return text_of(own);
  };
  const bool is_total =
      variable.name.starts_with("total#") || variable.name.find(".total#") != std::string::npos;
  const std::string what =
      is_total ? "the total of a reduction" : fmt::format("the same entry of '{}'", variable.name);
  const std::string pair =
      fmt::format("({}) and ({}){} touch {}", iteration(first, ""), iteration(second, "'"),
                  conflict.first == conflict.second ? "" : " at " + to_string(second.place), what);
  for (const std::string& index : first.indices()) {
    if (nest.tag(index) < LoopTag::Vector || value(index) == value(index + "'")) continue;
    refuse(
        first.place,
        fmt::format("race on the {} loop '{}': the iterations {}", to_string(nest.tag(index)), index, pair),
        !variable.is_distinct && uses_indirectly(first, variable.name)
            ? fmt::format("if its indirect subscripts never meet, declare '{}: distinct'", variable.name)
            : "leave that loop sequential, or write to an entry of each iteration's own");
  }
  refuse(first.place, fmt::format("the new order of the loops changes the result: the iterations {}", pair),
         "keep those loops in the order in which they are written");
}

}  // namespace

void check_order(const Nest& nest, const Scopes& scopes) {
  if (std::ranges::all_of(nest.statements, [](const Statement& s) { return s.loops == s.written; })) return;
  for (const Variable& variable : nest.variables) {
    const Set same_copy = agreeing(variable.is_temporary ? scopes.at(variable.name) : Names{});
    for (const Conflict& conflict : conflicts_on(nest, variable.name, nest.all())) {
      const auto [a, b] = std::pair(conflict.first, conflict.second);
      const Statement& first = nest.statements[a];
      Set wrong = conflict.pairs & same_copy & precedes(nest, a, b, &Statement::written);
      if (a == b && accumulates(first)) {
        Names parallel = first.indices();
        std::erase_if(parallel, [&](const std::string& index) { return nest.tag(index) < LoopTag::Vector; });
        wrong = wrong - agreeing(parallel);
      }
      if (!wrong.empty()) wrong = wrong - precedes(nest, a, b, &Statement::loops);
      if (!wrong.empty()) report(nest, variable, conflict, wrong);
    }
  }
}

}  // namespace opflow::loop
