#include <opflow/arrays/loop/sizes.hpp>

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/extents.hpp>

namespace opflow::loop {
namespace {

/// Sums of a few such numbers still fit 64 bits.
constexpr double kLargestInteger = 0x1p60;

/// Those of `names` that have one value.
LoopParameters settled(const Set& possible, const Names& names) {
  LoopParameters values;
  for (const std::string& name : names)
    if (const auto range = possible.range(Affine::named(name)); range && range->size() == 1)
      values[name] = range->first;
  return values;
}

[[noreturn]] void misfit(const Nest& nest, const Variable& variable, const Extents& given,
                         const Set& possible) {
  Names names;
  for (const Expr& extent : *variable.extents) add_names(names, integers_in(extent));
  const std::string values = text_of(settled(possible, names));
  refuse(
      nest.place,
      fmt::format("'{}' has the extents [{}], but the kernel needs {}{}{}", variable.name,
                  fmt::join(given, ", "), text_of(*variable.extents), values.empty() ? "" : " with ", values),
      "pass an array of those extents; unless they are declared, they end at the largest subscript");
}

double magnitude_of(const Expr& e, const std::map<std::string, double>& integers) {
  if (e.op() == Op::Input) return integers.at(name_of(e));
  if (const auto value = literal_integer(e)) return std::abs(static_cast<double>(*value));
  if (is_load(e) || e.operands().empty()) return 1;
  double total = applies(e, Function::Multiply) ? 1 : 0;
  for (const Expr& operand : e.operands()) {
    const double part = std::max(magnitude_of(operand, integers), 1.0);
    total = applies(e, Function::Multiply) ? total * part : total + part;
  }
  return total;
}

}  // namespace

Set possible_parameters(const Nest& nest, const LoopParameters& given, const GivenExtents& extents) {
  Set possible = Set::of(given);
  // An empty axis also fits a formula that is negative, so it has the last word.
  for (const bool takes_empty : {false, true})
    for (const Variable& variable : nest.variables) {
      const auto found = extents.find(variable.name);
      for (int axis = 0; found != extents.end() && axis < variable.rank(); ++axis) {
        const std::int64_t actual = found->second.at(axis);
        const auto formula =
            actual >= 0 && (actual == 0) == takes_empty ? affine(variable.extents->at(axis)) : std::nullopt;
        if (!formula) continue;
        Set left = possible & same(*formula, actual);
        if (takes_empty && left.empty()) left = possible & (*formula <= 0);
        if (left.empty()) misfit(nest, variable, found->second, possible);
        possible = left;
      }
    }
  return possible;
}

LoopParameters solve_parameters(const Nest& nest, const LoopParameters& given, const GivenExtents& extents) {
  const Set possible = possible_parameters(nest, given, extents), assumed = possible & nest.assumptions;
  if (assumed.empty())
    refuse(nest.place,
           fmt::format("the kernel assumes {}, but it is called with {}", text_of(nest.assumptions.expr()),
                       text_of(settled(possible, nest.parameters))),
           "call it with other sizes, or drop the assumption");
  const LoopParameters values = settled(assumed, nest.parameters);
  for (const std::string& name : nest.parameters) {
    if (const std::size_t dot = name.find(".extent"); dot != std::string::npos && !values.contains(name))
      refuse(nest.place,
             fmt::format("'{}' has indirect subscripts, which do not give its extents", name.substr(0, dot)),
             "declare its extents, or pass it");
    if (!values.contains(name))
      refuse(nest.place, fmt::format("no argument settles the parameter '{}'", name),
             "pass it as a number, or pass an array whose extents give it");
    if (std::abs(static_cast<double>(values.at(name))) > kLargestInteger)
      refuse(nest.place, fmt::format("the parameter '{}' is too large", name), "keep it below 2^60");
  }
  const Set here = Set::of(values);
  for (const auto& [name, actual] : extents)
    if (const Extents needed = extents_at(nest.at(name), values);
        !std::equal(needed.begin(), needed.end(), actual.begin()))
      misfit(nest, nest.at(name), actual, here);
  for (const Requirement& requirement : nest.requirements)
    if (!(requirement.broken & here).empty()) requirement.fail(here);
  return values;
}

Extents extents_at(const Variable& variable, const LoopParameters& values, const Shape& entry) {
  Extents extents;
  for (const Expr& extent : *variable.extents)
    extents.push_back(std::max<std::int64_t>(value_at(extent, values), 0));
  extents.insert(extents.end(), entry.extents.begin(), entry.extents.end());
  return extents;
}

Magnitudes magnitudes_at(const Nest& nest, const LoopParameters& values) {
  const Set here = Set::of(values);
  Magnitudes most;
  std::map<std::string, double> bounds;
  for (const auto& [name, value] : values) bounds[name] = std::abs(static_cast<double>(value));
  for (const Statement& statement : nest.statements) {
    if (statement.is_barrier()) continue;
    // The indices that were split count too.
    for (const Set& points : {statement.domain & here, statement.instances & here})
      for (const std::string& name : points.names())
        if (!values.contains(name)) {
          const auto range = points.range(Affine::named(name));
          bounds[name] = !range ? (points.empty() ? 0 : HUGE_VAL)
                                : std::max(std::abs(static_cast<double>(range->first)),
                                           std::abs(static_cast<double>(range->last)));
        }
    for (const std::string& index : statement.indices()) bounds.emplace(index, 0);
    for (const auto& [name, bound] : bounds) {
      most.integers = std::max(most.integers, bound);
      most.by_name[name] = std::max(most.by_name[name], bound);
    }
    for (const Use& use : uses_of(statement)) {
      for (const Expr& subscript : use.access.operands())
        most.subscripts = std::max(most.subscripts, magnitude_of(subscript, bounds));
      for (const Expr& condition : use.conditions)
        if (affine_condition(condition))
          most.subscripts = std::max(most.subscripts, magnitude_of(condition, bounds));
    }
  }
  if (most.integers > kLargestInteger)
    refuse(nest.place, "a loop index is too large", "keep indices below 2^60");
  return most;
}

bool needs_contents(const Nest& nest, const Variable& variable, const LoopParameters& values) {
  return !(partly_written(nest, variable) & Set::of(values)).empty() ||
         !exposed_reads(nest, variable.name).empty();
}

}  // namespace opflow::loop
