#include <opflow/core/compile/inline_function.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/kernel/values.hpp>

namespace opflow {
namespace {

/// Any but 1 will do, where a scalar stands for a vector.
constexpr int kAnyDimension = 3;

Types infer_without_mesh(const NamedExprs& results, const std::map<std::string, Type>& inputs,
                         DType precision) {
  for (const Expr& e : postorder(values_of(results)))
    if (!is_algebra_op(e.op()) && properties(e.op()).group != OpProperties::Leaf && e.op() != Op::Tangent)
      throw TypeError(nearest_place(e), fmt::format("'{}' needs a mesh", abbreviate(e)),
                      "use pointwise and tensor functions here, and pass anything else as an argument");
  TypeContext context{kAnyDimension, precision, {}, true, 1};
  for (const auto& [name, type] : inputs)
    context.arguments[name] = {
        {type.dtype.value_or(precision), Domain::scalar(), type.shape.value_or(Shape{})},
        fmt::format("argument '{}'", name)};
  return infer_types(results, context);
}

std::map<std::string, Type> stored_types(const NamedExprs& results, const Types& types, DType precision) {
  std::map<std::string, Type> stored;
  for (const auto& [name, e] : results) stored[name] = stored_type(types.at(e), precision);
  return stored;
}

}  // namespace

std::map<std::string, Type> inline_types(const NamedExprs& results, const std::map<std::string, Type>& inputs,
                                         DType precision) {
  return stored_types(results, infer_without_mesh(results, inputs, precision), precision);
}

InlineFunction::InlineFunction(const NamedExprs& results, const std::map<std::string, Type>& inputs,
                               DType precision) {
  const Types types = infer_without_mesh(results, inputs, precision);
  types_ = stored_types(results, types, precision);
  Workspace graph({{{&reference_element(default_shape(kAnyDimension), 1)}}, precision});
  const Roots arrays = lower(graph, results, types, {});
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const kernel::Array array = graph.definition(arrays[i]);
    names_.push_back(results[i].first);
    kernel_.outputs.push_back(
        {array.type, is_given(array.source) ? graph.parts(arrays[i]) : graph[arrays[i]].operands});
  }
  kernel_.graph = graph;
}

InlineFunction::Terms InlineFunction::operator()(code::Builder& code, const Terms& inputs, int width) const {
  const kernel::Graph& graph = kernel_.graph;
  code::Values values = code::Values(kernel_, code, width).reading([&](Id part) {
    return inputs.at(graph.definition(graph[part].operands[0]).name).at(graph[part].index);
  });
  values.compute(kernel_.roots());
  Terms outputs;
  for (std::size_t i = 0; i < names_.size(); ++i)
    for (const Id id : kernel_.outputs[i].values) outputs[names_[i]].push_back(values[id]);
  return outputs;
}

InlineFunction::Words InlineFunction::evaluate(const Words& inputs, std::size_t points) const {
  const auto read = [&](const std::string& name, int component, std::size_t point) {
    const std::vector<kernel::Word>& given = inputs.at(name);
    return given.at(given.size() / points * point + component);
  };
  const std::vector<kernel::Word> words = kernel_.graph.evaluate(kernel_.roots(), read, points);
  Words outputs;
  for (std::size_t i = 0; i < names_.size(); ++i)
    for (std::size_t point = 0; point < points; ++point)
      for (const Id id : kernel_.outputs[i].values) outputs[names_[i]].push_back(words[id * points + point]);
  return outputs;
}

}  // namespace opflow
