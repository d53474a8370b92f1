#include <opflow/arrays/access.hpp>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/calling_impl.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::sweep {
namespace {

struct Axis {
  std::int64_t extent;
  std::int64_t stride;
};

/// The first `count` axes, with those joined that step through memory as one would.
std::vector<Axis> joined_axes(const Array::Extents& extents, const Array::Extents& strides,
                              std::size_t count) {
  std::vector<Axis> axes;
  for (std::size_t k = 0; k < count; ++k) {
    if (extents[k] == 1) continue;
    if (!axes.empty() && axes.back().stride == strides[k] * extents[k])
      axes.back() = {axes.back().extent * extents[k], strides[k]};
    else
      axes.push_back({extents[k], strides[k]});
  }
  return axes;
}

}  // namespace

Placement place(const Buffer* buffer, DType dtype, const Array::Extents& extents,
                const Array::Extents& strides, std::int64_t offset, int tensor_axes) {
  Placement placed{{.dtype = dtype, .shape = {extents.end() - tensor_axes, extents.end()}},
                   {{buffer}, integer_argument(offset)}};
  const std::vector<Axis> all = joined_axes(extents, strides, extents.size());
  if (all.empty() || (all.size() == 1 && all[0].stride == 1)) return placed;

  std::vector<Axis> axes = joined_axes(extents, strides, extents.size() - tensor_axes);
  if (axes.size() == 1 && axes[0].stride == 0) axes.clear();
  placed.pattern.kind = AccessPattern::Kind::Strided;
  placed.pattern.axes = static_cast<int>(axes.size());
  for (const auto& [extent, stride] : axes)
    placed.arguments.insert(placed.arguments.end(), {integer_argument(extent), integer_argument(stride)});
  for (const std::int64_t stride : std::span(strides).last(tensor_axes))
    placed.arguments.push_back(integer_argument(stride));
  return placed;
}

Placement place(const Array& array, int tensor_axes) {
  return place(array.impl().buffer.get(), array.dtype(), array.extents(), array.strides(), array.offset(),
               tensor_axes);
}

Placement place_number(const Operand& number, DType precision) {
  Placement placed{{AccessPattern::Kind::Number, number.impl().dtype_at(precision)}};
  const Operand::Impl::Parts parts = number.impl().converted(placed.pattern.dtype);
  for (int part = 0; part < placed.pattern.scalars(); ++part)
    placed.arguments.push_back({.number = parts[part]});
  return placed;
}

Positions Positions::from(const Term& first, int width) {
  Positions positions;
  for (int lane = 0; lane < width; ++lane) positions.lanes.push_back(first + lane);
  return positions;
}

Access::Access(code::Builder& code, const AccessPattern& pattern, code::Memory memory)
    : code_(&code), pattern_(pattern) {
  const auto declare = [&](const std::string& hint, const code::Type& type) {
    parameters_.push_back(code.parameter(hint, type));
  };
  const DType stored = code::storage_of(pattern.dtype);
  if (pattern.kind == AccessPattern::Kind::Number) {
    for (int part = 0; part < pattern.scalars(); ++part) declare("number", {stored});
    return;
  }
  declare(memory == code::Memory::Global ? "out" : "in", {stored, 1, memory});
  declare("offset", {DType::Int64});
  if (pattern.kind == AccessPattern::Kind::Dense) return;
  for (int axis = 0; axis < pattern.axes; ++axis) {
    declare("extent", {DType::Int64});
    declare("stride", {DType::Int64});
  }
  for (std::size_t axis = 0; axis < pattern.shape.size(); ++axis) declare("stride", {DType::Int64});
}

bool Access::is_one_vector(const Positions& positions) const {
  return pattern_.kind == AccessPattern::Kind::Dense && pattern_.scalars() == 1 && positions.consecutive &&
         positions.width() > 1;
}

std::vector<Term> Access::indices(const Term& position) const {
  const bool is_dense = pattern_.kind == AccessPattern::Kind::Dense;
  const int entries = Shape(pattern_.shape).size(), parts = pattern_.scalars() / entries;
  Term first = is_dense ? parameters_[1] + position * entries : parameters_[1], rest = position;
  for (int axis = pattern_.axes - 1; axis >= 0; --axis) {
    const Term &extent = parameters_[2 + 2 * axis], &stride = parameters_[3 + 2 * axis];
    const Term outer =
        axis == 0 ? 0 : code_->let("outer", Term({Term::Kind::Quotient, {DType::Int64}, {rest, extent}}));
    first = first + (rest - outer * extent) * stride;
    rest = outer;
  }
  first = code_->let("at", first);

  std::vector<Term> found;
  for (int entry = 0; entry < entries; ++entry) {
    Term index = is_dense ? first + entry : first;
    for (int axis = std::ssize(pattern_.shape) - 1, left = entry; !is_dense && axis >= 0; --axis) {
      index = index + parameters_[2 + 2 * pattern_.axes + axis] * (left % pattern_.shape[axis]);
      left /= pattern_.shape[axis];
    }
    for (int part = 0; part < parts; ++part) found.push_back(index * parts + part);
  }
  return found;
}

Item Access::load(const Positions& positions) const {
  Item scalars;
  if (pattern_.kind == AccessPattern::Kind::Number) {
    scalars = parameters_;
  } else if (is_one_vector(positions)) {
    scalars = {code::unaligned(parameters_[0] + indices(positions.lanes[0])[0], positions.width())};
  } else {
    std::vector<Item> lanes(pattern_.scalars());
    for (const Term& position : positions.lanes)
      for (int k = 0; const Term& index : indices(position)) lanes[k++].push_back(parameters_[0][index]);
    for (const Item& one : lanes) scalars.push_back(code::vector(one));
  }
  for (Term& scalar : scalars)
    scalar = code_->let("v", code::convert(scalar, {real_part(pattern_.dtype), positions.width()}));
  return scalars;
}

void Access::store(const Positions& positions, std::span<const Term> scalars) const {
  Item stored;
  for (const Term& scalar : scalars) stored.push_back(code_->let("v", code::as_stored(scalar)));
  if (is_one_vector(positions))
    return code_->assign(code::unaligned(parameters_[0] + indices(positions.lanes[0])[0], positions.width()),
                         stored[0]);
  for (int lane = 0; lane < positions.width(); ++lane)
    for (int k = 0; const Term& index : indices(positions.lanes[lane]))
      code_->assign(parameters_[0][index], code::lane_of(stored[k++], lane));
}

}  // namespace opflow::sweep
