#include <opflow/core/compile/workspace.hpp>

#include <opflow/core/element/grids.hpp>

namespace opflow {

Id Workspace::convert_operand(Id value, DType dtype) {
  const Value& given = (*this)[value];
  if (!target_.origin || given.kind != Kind::Constant || dtype != DType::Float32)
    return convert(value, dtype);
  return constant(kernel::Word{.real = kernel::to_double(given.constant, given.dtype)}, dtype);
}

Id Workspace::on_nodes(Kind kind, std::vector<Id> operands, int index) {
  return insert({kind, precision(), Extent::Node, {}, index, {}, std::move(operands)});
}

Id Workspace::at_point(Id value, int point) {
  return insert({Kind::At, (*this)[value].dtype, Extent::Element, {}, point, {}, {value}});
}

Id Workspace::fold(Function how, Extent over, Id term) {
  return insert({Kind::Fold, (*this)[term].dtype, Extent::Element, how, static_cast<int>(over), {}, {term}});
}

bool Workspace::combines(const Value& value, const std::function<bool(Id)>& is_term) const {
  if (value.kind != Kind::Apply) return false;
  const Id a = value.operands.front(), b = value.operands.back();
  const auto is_factor = [&](Id id) { return within((*this)[id].extent, Extent::Element); };
  if (value.is(Function::Multiply)) return (is_term(a) && is_factor(b)) || (is_term(b) && is_factor(a));
  if (value.is(Function::Divide)) return is_term(a) && is_factor(b);
  return value.linearity() == Linearity::Joint && is_term(a) && is_term(b);
}

Id Workspace::rebuilt(Id id, const Images& images) {
  Value value = (*this)[id];
  for (Id& operand : value.operands) operand = images.at(operand);
  return insert(std::move(value));
}

Id Workspace::push_down(Id root, Images& images, const std::function<bool(Id)>& is_leaf,
                        const std::function<Id(Id)>& at_leaf) {
  for (const Id id : cone({&root, 1}, [&](Id id) { return images.contains(id) || is_leaf(id); }))
    if (!images.contains(id)) images[id] = is_leaf(id) ? at_leaf(id) : rebuilt(id, images);
  return images.at(root);
}

Id Workspace::table(const std::string& name, Extent points, const Matrix& entries, int column) {
  return insert({.kind = Kind::Table,
                 .dtype = precision(),
                 .extent = points,
                 .index = column,
                 .matrices = {matrix_over(points, name, entries)}});
}

Id Workspace::table_on_faces(Id id) {
  const kernel::ElementMatrix whole = matrix((*this)[id].matrices[0]);
  const Matrix rows = rows_on_faces(element(), *whole.entries);
  return table(whole.name + " on faces", Extent::FaceNode, rows, (*this)[id].index);
}

int Workspace::matrix_over(Extent columns, const std::string& name, const Matrix& entries) {
  return add_matrix({name, columns, std::make_shared<Matrix>(entries)});
}

int Workspace::face_matrix(const std::string& name, const std::map<int, Matrix>& blocks) {
  Matrix whole(element().nodes, point_count(Extent::FaceNode, element()));
  for (const auto& [face, block] : blocks)
    for (int row = 0; row < block.rows; ++row)
      for (int i = 0; i < block.columns; ++i) whole(row, face * block.columns + i) = block(row, i);
  return matrix_over(Extent::FaceNode, name, whole);
}

int Workspace::lift_matrix() {
  std::map<int, Matrix> blocks;
  for (int face = 0; face < element().faces; ++face) blocks[face] = element().lift[face];
  return face_matrix("lift", blocks);
}

Id Workspace::product(const Terms& terms, Extent rows) {
  Value sum{.kind = Kind::Product, .dtype = precision(), .extent = rows};
  for (const auto& [matrix, vector] : terms) {
    sum.matrices.push_back(matrix);
    sum.operands.push_back(vector);
  }
  return terms.empty() ? real(0) : insert(std::move(sum));
}

}  // namespace opflow
