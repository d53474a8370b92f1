#include <opflow/core/compile/derived_numbers.hpp>

#include <opflow/core/kernel/evaluate.hpp>

namespace opflow {
namespace {

std::vector<kernel::Id> roots_of(const DerivedNumbers& numbers) {
  std::vector<kernel::Id> roots;
  roots.reserve(numbers.formulas.size());
  for (const auto& [name, id] : numbers.formulas) roots.push_back(id);
  return roots;
}

}  // namespace

std::vector<kernel::Array> DerivedNumbers::inputs() const {
  std::vector<kernel::Array> arrays;
  for (const kernel::Id id : graph.cone(roots_of(*this)))
    if (graph[id].kind == kernel::Kind::Array) arrays.push_back(graph.definition(id));
  return arrays;
}

std::map<std::string, double> DerivedNumbers::evaluate(
    const std::function<double(const std::string&)>& given) const {
  if (formulas.empty()) return {};
  const std::vector<kernel::Word> words =
      kernel::evaluate(graph, roots_of(*this),
                       [&](const std::string& name, int) { return kernel::Word{.real = given(name)}; });

  std::map<std::string, double> numbers;
  for (const auto& [name, id] : formulas) numbers[name] = kernel::to_double(words[id], graph[id].dtype);
  return numbers;
}

}  // namespace opflow
