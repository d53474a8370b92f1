// Loads and stores of the entries of variables.
#pragma once

#include <opflow/arrays/loop/frame.hpp>

namespace opflow::loop {

/// A term for each entry of a tensor, and two for a complex one.
using Scalars = std::vector<code::Term>;

/// One entry of a variable, or those of `width` lanes that follow one another in memory.
class Access {
 public:
  /// `indirect` has the value of each subscript that is not affine.
  Access(const Frame& frame, const Expr& access, const std::map<std::size_t, code::Term>& indirect = {},
         int width = 1);

  Scalars load() const;
  /// A scalar is repeated to fill a short vector.
  void store(const Scalars& values) const;

 private:
  int scalar_count() const { return frame_.types().scalar_count(variable_.name); }
  bool is_in_buffer() const { return !variable_.memory || variable_.memory == code::Memory::Global; }
  code::Term memory() const { return frame_.terms.at({Slot::Kind::Memory, variable_.name}); }
  code::Term stride(std::size_t axis) const;
  code::Term index_of(int scalar) const;
  /// How many scalars one vector access reaches.
  int vector_width() const;
  bool is_aligned(int width) const;
  code::Term vector_entry(int width) const;

  const Frame& frame_;
  const Variable& variable_;
  const Storage& storage_;
  int width_;
  /// The part of the address that constant strides give, and whether that is all.
  Affine plain_ = 0;
  bool is_plain_ = true;
  code::Term address_ = 0;
};

}  // namespace opflow::loop
