// How generated code reaches an array that it takes as a sequence of positions, each with a tensor.
#pragma once

#include <opflow/arrays/calling.hpp>
#include <opflow/core/kernel/reductions.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow::sweep {

using code::Item;
using code::Term;
using Arguments = std::vector<Loaded::Argument>;

/// All that a kernel knows of an operand. Extents, strides and offsets are its arguments.
struct AccessPattern {
  enum class Kind : std::uint8_t { Number, Dense, Strided };

  Kind kind = Kind::Dense;
  DType dtype = DType::Float64;
  /// Of the tensor at each position.
  std::vector<int> shape;
  /// For Strided: the axes of positions, after all that can be have been joined. With none, all positions are
  /// one.
  int axes = 0;

  Type type() const { return {dtype, Shape(shape)}; }
  /// At each position. A complex number has two.
  int scalars() const { return Shape(shape).size() * parts_of(dtype); }
  auto operator<=>(const AccessPattern&) const = default;
};

struct Placement {
  AccessPattern pattern;
  Arguments arguments;
};

/// The last `tensor_axes` axes are the tensor's.
Placement place(const Buffer* buffer, DType dtype, const Array::Extents& extents,
                const Array::Extents& strides, std::int64_t offset, int tensor_axes);
Placement place(const Array& array, int tensor_axes = 0);
Placement place_number(const Operand& number, DType precision);

/// The position of each lane of a vector, as int64.
struct Positions {
  std::vector<Term> lanes;
  bool consecutive = true;

  static Positions from(const Term& first, int width = 1);
  int width() const { return static_cast<int>(lanes.size()); }
};

class Access {
 public:
  /// Declares the parameters that a Placement of this pattern has arguments for.
  Access(code::Builder& code, const AccessPattern& pattern,
         code::Memory memory = code::Memory::GlobalReadOnly);

  Item load(const Positions& positions) const;
  void store(const Positions& positions, std::span<const Term> scalars) const;

 private:
  bool is_one_vector(const Positions& positions) const;
  /// Of each scalar at a position.
  std::vector<Term> indices(const Term& position) const;

  code::Builder* code_;
  AccessPattern pattern_;
  /// The pointer, the offset, and for Strided the extents and strides; or the number's parts.
  std::vector<Term> parameters_;
};

}  // namespace opflow::sweep
