#include <opflow/core/types/inference.hpp>

#include <opflow/core/types/rules.hpp>

namespace opflow {

Types infer_types(const NamedExprs& results, const TypeContext& context) {
  const typing::Network network(results, context);
  auto domains = typing::infer_domains(network);
  auto shapes = typing::infer_shapes(network);
  const auto dtypes = typing::infer_dtypes(network, shapes);

  Types types;
  types.reserve(network.size());
  for (int i = 0; i < network.size(); ++i) {
    const Expr& e = network[i].expr;
    Inferred& inferred = types[e];
    if (e.op() == Op::Annotate) {
      inferred = types.at(e.operand(0));
      continue;
    }
    inferred.type.domain = std::move(domains[i]);
    inferred.type.shape = std::move(shapes[i]);
    if (!dtypes[i]) continue;
    inferred.type.dtype = dtypes[i]->dtype;
    inferred.literal = dtypes[i]->literal;
    inferred.operand_dtype = dtypes[i]->operand_dtype;
    inferred.stored_as_real = context.makes_fields && dtypes[i]->untyped && !dtypes[i]->count;
  }
  // A user's kernel takes an integer literal as one, to go with its integer arrays.
  for (const auto& [e, inferred] : types)
    if (e.op() == Op::Call)
      for (const Expr& argument : e.operands())
        types.at(argument).stored_as_real &= !types.at(argument).literal;
  return types;
}

Shape canonical(Shape shape, int dimension) {
  while (dimension == 1 && shape.rank() > 0 && shape.extents.back() == 1) shape.extents.pop_back();
  return shape;
}

}  // namespace opflow
