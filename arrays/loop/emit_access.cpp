#include <opflow/arrays/loop/emit_access.hpp>

#include <bit>

#include <opflow/core/types/promotion.hpp>

namespace opflow::loop {

using code::Term;

Access::Access(const Frame& frame, const Expr& access, const std::map<std::size_t, Term>& indirect, int width)
    : frame_(frame),
      variable_(frame.nest.at(name_of(access))),
      storage_(frame.generated.storage.at(variable_.name)),
      width_(width) {
  if (storage_.is_number) return;
  if (storage_.has_offset) address_ = frame.terms.at({Slot::Kind::Offset, variable_.name});
  is_plain_ = !storage_.has_offset;
  for (std::size_t axis = 0; axis < access.operands().size(); ++axis) {
    const auto subscript = affine(access.operand(axis));
    if (subscript && storage_.strides[axis]) {
      plain_ = plain_ + *subscript * *storage_.strides[axis];
      continue;
    }
    is_plain_ = false;
    address_ = address_ +
               (subscript ? frame.term(*subscript) : code::convert(indirect.at(axis), {frame.addresses})) *
                   stride(axis);
  }
  address_ = address_ + frame.term(plain_);
  if (scalar_count() > 1) address_ = frame.code.let("at", address_);
}

Term Access::stride(std::size_t axis) const {
  if (const auto constant = storage_.strides[axis]) return frame_.term(Expr(*constant));
  return frame_.terms.at({Slot::Kind::Stride, variable_.name, static_cast<int>(axis)});
}

Term Access::index_of(int scalar) const {
  const int parts = parts_of(frame_.types().dtype(variable_.name));
  const std::vector<int>& entry = frame_.types().entry(variable_.name).extents;
  Term index = address_;
  int left = scalar / parts;
  for (std::size_t axis = entry.size(); axis-- > 0; left /= entry[axis])
    index = index + stride(variable_.rank() + axis) * (left % entry[axis]);
  return index * parts + scalar % parts;
}

int Access::vector_width() const {
  if (width_ > 1) return width_;
  const VariableTypes& types = frame_.types();
  const int count = scalar_count();
  const bool is_dense = types.entry(variable_.name).rank() == 1 && storage_.strides.back() == 1;
  const DType dtype = types.dtype(variable_.name);
  const bool fits = count <= 16 && std::has_single_bit(static_cast<unsigned>(count)) &&
                    dtype != DType::Bool && !is_complex(dtype);
  return is_dense && is_in_buffer() && fits ? count : 1;
}

bool Access::is_aligned(int width) const {
  return is_in_buffer() && is_plain_ && frame_.context.within(same(plain_ / width * width, plain_));
}

Term Access::vector_entry(int width) const {
  const Term start = memory() + address_;
  return is_aligned(width) ? code::with_width(start, width)[0] : code::unaligned(start, width);
}

Scalars Access::load() const {
  Scalars values;
  const int width = vector_width();
  if (width > 1) values = {frame_.code.let(hint_for(variable_.name), vector_entry(width))};
  if (width_ > 1) return values;
  const Scalars whole = std::exchange(values, {});
  for (int scalar = 0; scalar < scalar_count(); ++scalar) {
    const Term stored = storage_.is_number ? frame_.terms.at({Slot::Kind::Number, variable_.name, scalar})
                        : width > 1        ? code::lane(whole[0], scalar)
                                           : memory()[index_of(scalar)];
    values.push_back(frame_.code.let(hint_for(variable_.name),
                                     code::convert(stored, frame_.types().scalar_type(variable_.name))));
  }
  return values;
}

void Access::store(const Scalars& values) const {
  const Term pointer = memory();
  const bool streams = variable_.streams && pointer->type.pointer == code::Memory::Global;
  const int width = vector_width();
  Scalars scalars;
  for (int i = 0; i < std::max(width, scalar_count()); ++i)
    scalars.push_back(width_ > 1 ? code::lane(values[0], i)
                                 : code::convert(values[i % values.size()], {pointer->type.dtype}));
  if (width > 1 && (!streams || is_aligned(width))) {
    const Term whole = width_ > 1 ? values[0] : code::vector(scalars);
    if (streams) return frame_.code.add({code::Statement::Kind::Stream, {pointer + address_, whole}});
    return frame_.code.assign(vector_entry(width), whole);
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
