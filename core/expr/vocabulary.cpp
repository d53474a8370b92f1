#include <opflow/core/expr/vocabulary.hpp>

#include <array>
#include <limits>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/precedence.hpp>

namespace opflow::syntax {
namespace {

template <class T>
using Dictionary = std::map<std::string_view, T>;

template <class T>
const T* entry_of(const Dictionary<T>& dictionary, std::string_view word) {
  const auto found = dictionary.find(word);
  return found == dictionary.end() ? nullptr : &found->second;
}

struct Vocabulary {
  Dictionary<Function> infix{{"**", Function::Power}};
  Dictionary<Meaning> functions{
      {"pow", {Op::Pointwise, Function::Power}},
      {"floor_divide", {Op::Pointwise, Function::FloorDivide}},
      {"equal", {Op::Pointwise, Function::Equal}},
      {"not_equal", {Op::Pointwise, Function::NotEqual}},
      {"inf", {Op::Literal, std::numeric_limits<double>::infinity()}},
      {"nan", {Op::Literal, std::numeric_limits<double>::quiet_NaN()}},
  };
  Dictionary<Meaning> values{
      {"x", {Op::Coordinate, std::int64_t{0}}},
      {"y", {Op::Coordinate, std::int64_t{1}}},
      {"z", {Op::Coordinate, std::int64_t{2}}},
      {"t", {Op::Input, std::string("t")}},
      {"n", {Op::Normal, {}}},
      {"pi", {Op::Literal, std::numbers::pi}},
  };
  /// For names that other languages have.
  Dictionary<std::string_view> advice{
      {"delta", "Dirac's delta is point_source(1, [0.5, 0.25]), or a [source.NAME] table in a case"},
      {"if", "a choice is written where(condition, a, b)"},
      {"laplacian", "make grad(a) a viscous flux; div(grad(a)) alone would not couple the elements"},
      {"ln", "the natural logarithm is log"},
      {"mean", "write integral(a) / integral(1), or element_mean(a), or avg(a) on a face"},
  };

  Vocabulary() {
    for (const Function f : all_functions()) {
      if (precedence(f) == Precedence::Atom)
        functions.emplace(name(f), Meaning{Op::Pointwise, f});
      else if (arity(f) == 2)
        infix.emplace(name(f), f);
    }
    for (int i = 0; i <= std::numeric_limits<std::underlying_type_t<Op>>::max(); ++i)
      if (const auto op = static_cast<Op>(i); !name(op).empty()) functions.emplace(name(op), Meaning{op, {}});
  }
};

const Vocabulary& vocabulary() {
  static const Vocabulary instance;
  return instance;
}

/// What else a call may have meant.
std::string alternative(std::string_view function) {
  if (function == "annotate") return ", with any of the three parts";
  if (function == "integral") return R"( or integral(a, "boundary"))";
  if (function == "keep") return R"( or keep(a, "name", priority))";
  if (function == "min" || function == "max") return fmt::format(", or {}imum(a) for a reduction", function);
  if (function == "minimum" || function == "maximum")
    return fmt::format(" for a reduction, or {}(a, b)", function.substr(0, 3));
  return {};
}

}  // namespace

int Meaning::operands() const {
  if (op == Op::Pointwise) return arity(attribute.as<Function>());
  return op == Op::Literal ? 0 : properties(op).spelling.operands;
}

std::optional<Function> find_infix(std::string_view symbol) {
  const Function* f = entry_of(vocabulary().infix, symbol);
  return f ? std::optional(*f) : std::nullopt;
}

const Meaning* find_value(std::string_view name) { return entry_of(vocabulary().values, name); }
const Meaning* find_function(std::string_view name) { return entry_of(vocabulary().functions, name); }

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto& [function, meaning] : vocabulary().functions) names.emplace_back(function);
  for (const Composite& composite : composites()) names.emplace_back(composite.name);
  return names;
}

std::string usage(std::string_view function, const Meaning& callee) {
  constexpr std::array kPlain{"", "a", "a, b", "condition, a, b"};
  const std::string_view arguments = properties(callee.op).spelling.arguments;
  return fmt::format("write {}({}){}", function, arguments.empty() ? kPlain.at(callee.operands()) : arguments,
                     alternative(function));
}

std::string suggest_function(std::string_view unknown) {
  if (const auto* advice = entry_of(vocabulary().advice, unknown)) return std::string(*advice);
  if (std::string nearest = suggest(unknown, function_names()); nearest.ends_with('?')) return nearest;
  return "the manual's page on expressions lists the functions; a product needs '*'";
}

}  // namespace opflow::syntax
