#include <opflow/backends/opencl/layers.hpp>

#include <algorithm>

namespace opflow::opencl {
namespace {

/// Products that have the same matrices. Each layer of each has a row in local memory, with the operands of
/// all its terms, and later with its result.
struct LayerGroup {
  std::vector<std::vector<ProductTerm>> products;
  /// The terms' matrices, side by side.
  Matrix matrix;
  int start = 0;

  /// It is odd, so that rows start in different banks.
  int pitch() const { return std::max(matrix.rows, matrix.columns) | 1; }
  int end(int layers) const { return start + static_cast<int>(products.size()) * layers * pitch(); }
};

std::vector<LayerGroup> group_layers(const FactoredKernel& kernel, const std::vector<ProductTerm>& terms) {
  std::map<Id, std::vector<ProductTerm>> by_product;
  for (const ProductTerm& term : terms)
    if (!kernel.axis_of(term.product)) by_product[term.product].push_back(term);
  std::vector<LayerGroup> groups;
  for (const auto& [product, own] : by_product) {
    Matrix matrix;
    for (const ProductTerm& term : own) matrix = side_by_side(matrix, kernel.factors.at(term.matrix).along);
    const auto group = std::ranges::find(groups, matrix, &LayerGroup::matrix);
    group == groups.end() ? groups.push_back({{own}, matrix}) : group->products.push_back(own);
  }
  for (std::size_t g = 1; g < groups.size(); ++g) groups[g].start = groups[g - 1].end(kernel.sizes.back());
  return groups;
}

}  // namespace

int room_for_layers(const FactoredKernel& kernel, const std::vector<Level>& levels) {
  int most = 0;
  for (const Level& level : levels)
    for (const auto& [extent, terms] : level.terms)
      for (const LayerGroup& group : group_layers(kernel, terms))
        most = std::max(most, group.end(kernel.sizes.back()));
  return most;
}

void multiply_layers(const FactoredKernel& kernel, ElementWriter& writer, TeamMemory& memory,
                     const Plan& plan, Extent extent, const std::vector<ProductTerm>& terms) {
  code::Builder& code = writer.code();
  const int layers = kernel.sizes.back(), columns = kernel.factors.at(terms[0].matrix).along.columns;
  const std::vector<LayerGroup> groups = group_layers(kernel, terms);
  const Term start = memory.take(groups.back().end(layers));
  const auto for_each_row = [&](const Term& layer, const Term& column, const auto& visit) {
    for (const LayerGroup& group : groups) {
      const Term at = code.let("at", start + (layer * group.pitch() + column));
      for (int p = 0; p < std::ssize(group.products); ++p)
        visit(group.products[p], at + (group.start + p * layers * group.pitch()));
    }
  };

  const auto store = [&](const Values& values, const Cursor& cursor) {
    // A face around the layers is a square, with a row in each layer.
    const Term column =
        on_faces(extent) ? cursor.face * layers + cursor.node_on_face % layers : writer.member();
    const Term layer = on_faces(extent) ? cursor.node_on_face / layers : cursor.step;
    const auto assign = [&] {
      for_each_row(layer, column, [&](const std::vector<ProductTerm>& own, const Term& at) {
        for (int t = 0; t < std::ssize(own); ++t) code.assign(at[t * columns], values[own[t].operand]);
      });
    };
    cursor.exists ? code.when(*cursor.exists, assign) : assign();
  };
  memory.barrier();
  on_faces(extent) ? writer.sweep_faces(kernel.first_faces[1], operands_of(terms), plan.on_faces, store)
                   : writer.sweep(extent, operands_of(terms), plan.on_nodes, store);
  memory.barrier();
  for (const LayerGroup& group : groups)
    memory.share(static_cast<int>(group.products.size()) * layers, [&](const Term& row) {
      multiply_in_place(code, group.matrix, start + (row * group.pitch() + group.start), 1);
    });
  memory.barrier();
  for (int layer = 0; layer < layers; ++layer)
    for_each_row(layer, writer.member(), [&](const std::vector<ProductTerm>& own, const Term& at) {
      const Term sum = writer.product(own[0].product)[layer];
      code.assign(sum, code::apply(Function::Add, {sum, at[0]}));
    });
}

}  // namespace opflow::opencl
