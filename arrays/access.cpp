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

Loaded::Argument integer_argument(std::int64_t value) { return {.number = {.integer = value}}; }

}  // namespace

Placement place(const Buffer* buffer, DType dtype, const Array::Extents& extents,
                const Array::Extents& strides, std::int64_t offset, int tensor_axes) {
  Placement placed{{.dtype = dtype, .shape = {extents.end() - tensor_axes, extents.end()}},
                   {{buffer}, integer_argument(offset)}};
  const std::vector<Axis> all = joined_axes(extents, strides, extents.size());
  if (all.empty() || (all.size() == 1 && all[0].stride == 1)) return placed;

  std::vector<Axis> axes = joined_axes(extents, strides, extents.size() - tensor_axes);
  if (axes.size() == 1 && axes[0].stride == 0) axes.clear();
  placed.form.kind = Form::Kind::Strided;
  placed.form.axes = static_cast<int>(axes.size());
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
  Placement placed{{Form::Kind::Number, number.impl().dtype_at(precision)}};
  const Operand::Impl::Parts parts = number.impl().converted(placed.form.dtype);
  for (int part = 0; part < placed.form.scalars(); ++part)
    placed.arguments.push_back({.number = parts[part]});
  return placed;
}

Arguments from_start(const Buffer* buffer) { return {{buffer}, integer_argument(0)}; }

Places Places::from(const Term& first, int width) {
  Places places;
  for (int lane = 0; lane < width; ++lane) places.lanes.push_back(first + lane);
  return places;
}

Access::Access(code::Builder& code, const Form& form, code::Memory memory) : code_(&code), form_(form) {
  const auto declare = [&](const std::string& hint, const code::Type& type) {
    parameters_.push_back(code.parameter(hint, type));
  };
  const DType stored = code::storage_of(form.dtype);
  if (form.kind == Form::Kind::Number) {
    for (int part = 0; part < form.scalars(); ++part) declare("number", {stored});
    return;
  }
  declare(memory == code::Memory::Global ? "out" : "in", {stored, 1, memory});
  declare("offset", {DType::Int64});
  if (form.kind == Form::Kind::Dense) return;
  for (int axis = 0; axis < form.axes; ++axis) {
    declare("extent", {DType::Int64});
    declare("stride", {DType::Int64});
  }
  for (std::size_t axis = 0; axis < form.shape.size(); ++axis) declare("stride", {DType::Int64});
}

bool Access::is_one_vector(const Places& places) const {
  return form_.kind == Form::Kind::Dense && form_.scalars() == 1 && places.consecutive && places.width() > 1;
}

std::vector<Term> Access::indices(const Term& place) const {
  const bool is_dense = form_.kind == Form::Kind::Dense;
  const int entries = Shape(form_.shape).size(), parts = form_.scalars() / entries;
  Term first = is_dense ? parameters_[1] + place * entries : parameters_[1], rest = place;
  for (int axis = form_.axes - 1; axis >= 0; --axis) {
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
    for (int axis = std::ssize(form_.shape) - 1, left = entry; !is_dense && axis >= 0; --axis) {
      index = index + parameters_[2 + 2 * form_.axes + axis] * (left % form_.shape[axis]);
      left /= form_.shape[axis];
    }
    for (int part = 0; part < parts; ++part) found.push_back(index * parts + part);
  }
  return found;
}

Item Access::load(const Places& places) const {
  Item scalars;
  if (form_.kind == Form::Kind::Number) {
    scalars = parameters_;
  } else if (is_one_vector(places)) {
    scalars = {code::unaligned(parameters_[0] + indices(places.lanes[0])[0], places.width())};
  } else {
    std::vector<Item> lanes(form_.scalars());
    for (const Term& place : places.lanes)
      for (int k = 0; const Term& index : indices(place)) lanes[k++].push_back(parameters_[0][index]);
    for (const Item& one : lanes) scalars.push_back(code::vector(one));
  }
  for (Term& scalar : scalars)
    scalar = code_->let("v", code::convert(scalar, {real_part(form_.dtype), places.width()}));
  return scalars;
}

void Access::store(const Places& places, std::span<const Term> scalars) const {
  Item stored;
  for (const Term& scalar : scalars) stored.push_back(code_->let("v", code::as_stored(scalar)));
  if (is_one_vector(places))
    return code_->assign(code::unaligned(parameters_[0] + indices(places.lanes[0])[0], places.width()),
                         stored[0]);
  for (int lane = 0; lane < places.width(); ++lane)
    for (int k = 0; const Term& index : indices(places.lanes[lane]))
      code_->assign(parameters_[0][index], code::lane_of(stored[k++], lane));
}

}  // namespace opflow::sweep
