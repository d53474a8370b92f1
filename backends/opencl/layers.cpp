#include <opflow/backends/opencl/layers.hpp>

#include <algorithm>

namespace opflow::opencl {
namespace {

/// [operand][column][layer], so that one access reads several layers.
struct LayerOperands {
  LayerOperands(const FactoredKernel& kernel, const std::vector<ProductTerm>& terms, DType precision)
      : ids(operands_of(terms)),
        columns(kernel.factors.at(terms[0].matrix).along.columns),
        layers(kernel.sizes.back()),
        width(kWidestAccess / size_of(precision)),
        pitch(round_up(layers, width)) {}

  int size() const { return static_cast<int>(ids.size()) * columns * pitch; }
  int start_of(Id operand) const {
    return static_cast<int>(std::ranges::find(ids, operand) - ids.begin()) * columns * pitch;
  }

  std::vector<Id> ids;
  int columns, layers, width, pitch;
};

}  // namespace

int room_for_layers(const FactoredKernel& kernel, const std::vector<Level>& levels, DType precision) {
  int most = 0;
  for (const Level& level : levels)
    for (auto [extent, terms] : level.terms) {
      std::erase_if(terms, [&](const ProductTerm& term) { return kernel.axis_of(term.product).has_value(); });
      if (!terms.empty()) most = std::max(most, LayerOperands(kernel, terms, precision).size());
    }
  return most;
}

void multiply_layers(const FactoredKernel& kernel, ElementWriter& writer, TeamMemory& memory,
                     const Plan& plan, Extent extent, const std::vector<ProductTerm>& terms) {
  code::Builder& code = writer.code();
  const LayerOperands operands(kernel, terms, writer.job().precision);
  const Term start = memory.take(operands.size());
  const int layers = operands.layers;

  const auto store = [&](const Values& values, const Cursor& cursor) {
    // A face around the layers is a square, with a row in each layer.
    const Term column =
        on_faces(extent) ? cursor.face * layers + cursor.node_on_face % layers : writer.member();
    const Term layer = on_faces(extent) ? cursor.node_on_face / layers : cursor.step;
    const auto assign = [&] {
      const Term at = code.let("at", start + (column * operands.pitch + layer));
      for (const Id id : operands.ids) code.assign(at[operands.start_of(id)], values[id]);
    };
    cursor.exists ? code.when(*cursor.exists, assign) : assign();
  };
  memory.barrier();
  on_faces(extent) ? writer.sweep_faces(kernel.first_faces[1], operands.ids, plan.on_faces, store)
                   : writer.sweep(extent, operands.ids, plan.on_nodes, store);
  memory.barrier();

  std::map<int, Term> columns;
  for (const int matrix : matrices_of(terms))
    columns.emplace(matrix, writer.memory().constants(transposed(kernel.factors.at(matrix).along).values));
  code.loop("column", operands.columns, writer.unroll_rows(plan.column_unroll), [&](const Term& column) {
    const Term at = code.let("at", code::with_width(start + column * operands.pitch, operands.width));
    for (const auto& [product, matrix, operand] : terms) {
      const Term entry = code.share("m", columns.at(matrix)[column * kernel.lines() + writer.member()]);
      for (int layer = 0; layer < layers; ++layer) {
        const Term x = code.share("x", at[(operands.start_of(operand) + layer) / operands.width]);
        const Term sum = writer.product(product)[layer];
        code.assign(sum, code::multiply_add(entry, code::lane(x, layer % operands.width), sum));
      }
    }
  });
}

}  // namespace opflow::opencl
