#include <opflow/arrays/loop/emit_access.hpp>

#include <bit>

#include <opflow/core/types/promotion.hpp>

namespace opflow::loop {

using code::Term;

Access::Access(const Frame& frame, const Expr& access, const std::map<std::size_t, Term>& indirect, int width)
    : frame_(frame),
      variable_(frame.nest.at(name_of(access))),
      layout_(frame.generated.storage.at(variable_.name)),
      width_(width) {
  if (layout_.is_number) return;
  if (layout_.has_offset) address_ = frame.terms.at({Slot::Kind::Offset, variable_.name});
  is_plain_ = !layout_.has_offset;
  for (std::size_t axis = 0; axis < access.operands().size(); ++axis) {
    const auto subscript = affine(access.operand(axis));
    if (subscript && layout_.strides[axis]) {
      plain_ = plain_ + *subscript * *layout_.strides[axis];
      continue;
    }
    is_plain_ = false;
    address_ = address_ +
               (subscript ? frame.term(*subscript) : code::convert(indirect.at(axis), {frame.addresses})) *
                   stride(axis);
  }
  address_ = address_ + frame.term(plain_);
  if (scalar_count(frame, variable_.name) > 1) address_ = frame.code.let("at", address_);
}

code::Type Access::scalar_type(const Frame& frame, const std::string& variable) {
  return {real_part(frame.generated.types.dtype(variable))};
}

int Access::scalar_count(const Frame& frame, const std::string& variable) {
  const VariableTypes& types = frame.generated.types;
  return types.entry(variable).size() * parts_of(types.dtype(variable));
}

Term Access::stride(std::size_t axis) const {
  if (const auto constant = layout_.strides[axis]) return frame_.term(Expr(*constant));
  return frame_.terms.at({Slot::Kind::Stride, variable_.name, static_cast<int>(axis)});
}

Term Access::index_of(int scalar) const {
  const int parts = parts_of(frame_.generated.types.dtype(variable_.name));
  const std::vector<int>& entry = frame_.generated.types.entry(variable_.name).extents;
  Term index = address_;
  int left = scalar / parts;
  for (std::size_t axis = entry.size(); axis-- > 0; left /= entry[axis])
    index = index + stride(variable_.rank() + axis) * (left % entry[axis]);
  return index * parts + scalar % parts;
}

int Access::vector_width() const {
  if (width_ > 1) return width_;
  const VariableTypes& types = frame_.generated.types;
  const int count = scalar_count(frame_, variable_.name);
  const bool is_dense = types.entry(variable_.name).rank() == 1 && layout_.strides.back() == 1;
  const bool is_in_buffer = !variable_.memory || variable_.memory == code::Memory::Global;
  const DType dtype = types.dtype(variable_.name);
  const bool fits = count <= 16 && std::has_single_bit(static_cast<unsigned>(count)) &&
                    dtype != DType::Bool && !is_complex(dtype);
  return is_dense && is_in_buffer && fits ? count : 1;
}

bool Access::is_aligned(int width) const {
  const bool is_in_buffer = !variable_.memory || variable_.memory == code::Memory::Global;
  return is_in_buffer && is_plain_ && frame_.context.within(same(plain_ / width * width, plain_));
}

Term Access::vector_place(int width) const {
  const Term start = frame_.terms.at({Slot::Kind::Memory, variable_.name}) + address_;
  return is_aligned(width) ? code::with_width(start, width)[0] : code::unaligned(start, width);
}

Scalars Access::load() const {
  Scalars values;
  const int width = vector_width();
  if (width > 1) values = {frame_.code.let(hint_for(variable_.name), vector_place(width))};
  if (width_ > 1) return values;
  const Scalars whole = std::exchange(values, {});
  for (int scalar = 0; scalar < scalar_count(frame_, variable_.name); ++scalar) {
    const Term stored = layout_.is_number ? frame_.terms.at({Slot::Kind::Number, variable_.name, scalar})
                        : width > 1       ? code::lane(whole[0], scalar)
                                    : frame_.terms.at({Slot::Kind::Memory, variable_.name})[index_of(scalar)];
    values.push_back(frame_.code.let(hint_for(variable_.name),
                                     code::convert(stored, scalar_type(frame_, variable_.name))));
  }
  return values;
}

void Access::store(const Scalars& values) const {
  const Term pointer = frame_.terms.at({Slot::Kind::Memory, variable_.name});
  const bool streams = variable_.streams && pointer->type.pointer == code::Memory::Global;
  const int width = vector_width();
  Scalars scalars;
  for (int i = 0; i < std::max(width, scalar_count(frame_, variable_.name)); ++i)
    scalars.push_back(width_ > 1 ? code::lane(values[0], i)
                                 : code::convert(values[i % values.size()], {pointer->type.dtype}));
  if (width > 1 && (!streams || is_aligned(width))) {
    const Term whole = width_ > 1 ? values[0] : code::vector(scalars);
    if (streams) return frame_.code.add({code::Statement::Kind::Stream, {pointer + address_, whole}});
    return frame_.code.assign(vector_place(width), whole);
  }
  for (int i = 0; i < std::ssize(scalars); ++i) {
    const Term index = width_ > 1 ? address_ + i : index_of(i);
    if (streams)
      frame_.code.add({code::Statement::Kind::Stream, {pointer + index, scalars[i]}});
    else
      frame_.code.assign(pointer[index], scalars[i]);
  }
}

}  // namespace opflow::loop
