#include <opflow/core/compile/derived_numbers.hpp>

namespace opflow {

std::vector<kernel::Array> DerivedNumbers::inputs() const {
  std::vector<kernel::Array> arrays;
  for (const kernel::Id id : graph.cone(formulas))
    if (graph[id].kind == kernel::Kind::Array) arrays.push_back(graph.definition(id));
  return arrays;
}

std::map<std::string, double> DerivedNumbers::evaluate(
    const std::function<double(const std::string&)>& given) const {
  if (formulas.empty()) return {};
  const std::vector<kernel::Word> words = graph.evaluate(
      formulas, [&](const std::string& name, int, std::size_t) { return kernel::Word{.real = given(name)}; });

  std::map<std::string, double> numbers;
  for (std::size_t i = 0; i < names.size(); ++i)
    numbers[names[i]] = kernel::to_double(words[formulas[i]], graph[formulas[i]].dtype);
  return numbers;
}

}  // namespace opflow
