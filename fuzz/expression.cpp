// The parser, the printer and type inference.
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/declaration.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/types/inference.hpp>

#include "target.hpp"

namespace opflow::fuzz {
namespace {

/// All that is known when an operator is called. In 1-D an element has two nodes, so that short texts can
/// spell a matrix that fits it.
TypeContext call_in(int dimension) {
  TypeContext context{.dimension = dimension,
                      .precision = DType::Float32,
                      .complete = true,
                      .nodes_per_element = dimension + 1};
  context.arguments["p"].type = {DType::Float32, Domain::volume(), Shape{}};
  context.arguments["u"].type = {DType::Float64, Domain::volume(), canonical(Shape{dimension}, dimension)};
  context.arguments["k"].type = {DType::Int32, Domain::element(), Shape{}};
  context.arguments["c"].type = {DType::Float32, Domain::scalar(), Shape{}};
  return context;
}

void try_expression(std::string_view source) {
  accepts([&] { parse_declaration(source); });
  std::optional<Expr> e;
  if (!accepts([&] { e = parse(source); })) return;
  ensure(parse(to_string(*e)) == *e, "an expression's text is parsed to the same expression");

  const NamedExprs results{{"result", *e}};
  const bool may_fit = accepts([&] { infer_types(results, {}); });
  for (const int dimension : {1, 2, 3}) {
    Type type;
    if (!accepts([&] { type = infer_types(results, call_in(dimension)).at(*e).type; })) continue;
    ensure(may_fit, "knowing less refuses no more");
    ensure(type.dtype && type.domain && type.shape, "a call leaves no part of a type open");
  }
}

}  // namespace
}  // namespace opflow::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opflow::fuzz::try_expression(opflow::fuzz::text(data, size));
  return 0;
}
