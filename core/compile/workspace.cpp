#include <opflow/core/compile/workspace.hpp>

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow {

Id Workspace::convert_operand(Id value, DType dtype) {
  const Value& given = (*this)[value];
  if (!target_.origin || given.kind != Kind::Constant || dtype != DType::Float32)
    return convert(value, dtype);
  return constant(kernel::Word{.real = kernel::to_double(given.constant, given.dtype)}, dtype);
}

int Workspace::most(const OfElement<int>& count) const {
  int largest = 0;
  for (const Target::Block& block : target_.blocks) largest = std::max(largest, count(*block.element));
  return largest;
}

kernel::Groups Workspace::groups(const GroupTest& test) const {
  kernel::Groups passed = 0;
  for (int b = 0; b < std::ssize(target_.blocks); ++b) {
    const auto& [element, any_curved] = target_.blocks[b];
    if (test(*element, false)) passed |= kernel::group_of(b, false);
    if (any_curved && test(*element, true)) passed |= kernel::group_of(b, true);
  }
  return passed;
}

kernel::Groups Workspace::all_groups() const {
  return groups([](const ReferenceElement&, bool) { return true; });
}

Id Workspace::in_groups(const GroupTest& test) { return in_groups(groups(test)); }

Id Workspace::in_groups(kernel::Groups chosen) {
  if (chosen == 0 || chosen == all_groups()) return constant(chosen ? 1.0 : 0.0, DType::Bool);
  return insert({.kind = Kind::InGroups, .dtype = DType::Bool, .extent = Extent::Element, .index = chosen});
}

Id Workspace::per_shape(const OfElement<Id>& value) {
  Id chosen = value(*target_.blocks[0].element);
  for (const Target::Block& block : target_.blocks | std::views::drop(1))
    chosen =
        where(in_groups([&](const ReferenceElement& element, bool) { return &element == block.element; }),
              value(*block.element), chosen);
  return chosen;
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

Id Workspace::table(const std::string& name, Extent points, Entries entries, int column) {
  return insert({.kind = Kind::Table,
                 .dtype = precision(),
                 .extent = points,
                 .index = column,
                 .matrices = {matrix_over(points, name, std::move(entries))}});
}

Id Workspace::table_on_faces(Id id) {
  const kernel::ElementMatrix whole = matrix((*this)[id].matrices[0]);
  const auto rows = [whole](const ReferenceElement& e) { return rows_on_faces(e, *whole.entries_for(e)); };
  return table(whole.name + " on faces", Extent::FaceNode, rows, (*this)[id].index);
}

Id Workspace::mask(const std::string& name, Extent points,
                   const std::function<bool(const ReferenceElement&, int)>& holds) {
  const auto flags = [points, holds](const ReferenceElement& element) {
    Matrix column(point_count(points, element), 1);
    for (int point = 0; point < column.rows; ++point) column(point, 0) = holds(element, point);
    return column;
  };
  return convert(table_or_constant(name, points, flags), DType::Bool);
}

Id Workspace::table_or_constant(const std::string& name, Extent points, const Entries& entries) {
  if (const auto known = small_tables_.find(name); known != small_tables_.end()) return known->second;
  return small_tables_[name] = per_shape([&](const ReferenceElement& element) {
           const auto [least, largest] = std::ranges::minmax(entries(element).values);
           return least == largest ? real(least) : table(name, points, entries);
         });
}

int Workspace::matrix_over(Extent columns, const std::string& name, Entries entries) {
  const auto built = std::make_shared<Memo<const ReferenceElement*, std::shared_ptr<const Matrix>>>();
  return add_matrix({name, columns, [built, entries = std::move(entries)](const ReferenceElement& element) {
                       return built->get(&element,
                                         [&] { return std::make_shared<Matrix>(entries(element)); });
                     }});
}

int Workspace::face_matrix(const std::string& name,
                           std::function<Matrix(const ReferenceElement&, int)> block) {
  return matrix_over(Extent::FaceNode, name, [block_of = std::move(block)](const ReferenceElement& element) {
    Matrix whole(element.nodes, point_count(Extent::FaceNode, element));
    for (int face = 0; face < element.faces; ++face) {
      const Matrix part = block_of(element, face);
      for (int row = 0; row < part.rows; ++row)
        for (int i = 0; i < part.columns; ++i) whole(row, face * element.nodes_per_face + i) = part(row, i);
    }
    return whole;
  });
}

int Workspace::lift_matrix() {
  return face_matrix("lift", [](const ReferenceElement& element, int face) { return element.lift[face]; });
}

int Workspace::derivative_matrix(Kind kind, int axis) {
  const bool weak = kind == Kind::WeakDerivative;
  return matrix_over(
      Extent::Node, fmt::format("{}derivative {}", weak ? "weak " : "", axis),
      [=](const ReferenceElement& e) { return (weak ? e.weak_derivative : e.derivative)[axis]; });
}

int Workspace::interpolation_matrix(Extent grid) {
  return matrix_over(
      Extent::Node, fmt::format("interpolation {}", degree_of(grid)),
      [=](const ReferenceElement& e) { return volume_grid(e, degree_of(grid)).interpolation; });
}

int Workspace::projection_matrix(Extent grid) {
  return matrix_over(grid, fmt::format("projection from degree {}", degree_of(grid)),
                     [=](const ReferenceElement& e) { return volume_grid(e, degree_of(grid)).projection; });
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
