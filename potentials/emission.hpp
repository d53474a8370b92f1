// What the procedures of a batch have in common. Their arrays all hold float64 numbers, place by place.
#pragma once

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/potentials/batch.hpp>

namespace opflow::potentials {

using code::Term;
/// One value of any type: its entries, and their real and imaginary parts.
using Reals = std::vector<Term>;
using InputTypes = std::map<std::string, Type>;

/// How many reals a value has.
int size_in_reals(const Type& type);

/// The input that stands for an argument's value at one place.
std::string argument_name(int argument);
Expr argument_input(int argument);
InputTypes argument_types(std::span<const PlainArray> arguments);
Kernel kernel_of(const std::optional<int>& wave_number);
/// point_source(), for the source and the target of the fixed arguments.
Expr direct_term(const Kernel& kernel, const PotentialKind& kind);

/// A GPU wants work-items, and a CPU vector lanes.
struct Spread {
  Spread(const DeviceTraits& traits, int team_on_gpu);

  int team;
  int width;
};

Term real_array(code::Builder& code, const std::string& hint,
                code::Memory memory = code::Memory::GlobalReadOnly);
Term index_array(code::Builder& code, const std::string& hint);

/// The entries of `array` for a place that has `size` of them.
Reals reals_at(const Term& array, const Term& place, int size);

/// The parameters for the arguments or the results of a call.
class Arrays {
 public:
  Arrays(code::Builder& code, std::span<const PlainArray> arrays, code::Memory memory);

  int size(int array) const { return sizes_[array]; }
  Reals at(int array, const Term& place) const { return reals_at(pointers_[array], place, sizes_[array]); }

 private:
  std::vector<Term> pointers_;
  std::vector<int> sizes_;
};

/// Variables that start at zero, one value for each of some formulas.
class Sums {
 public:
  Sums(code::Builder& code, const std::vector<Expr>& formulas, InputTypes inputs, int width = 1);

  /// Adds each formula's value for these inputs.
  void add(InlineFunction::Terms inputs) const;
  const Reals& operator[](std::size_t i) const;

 private:
  code::Builder& code_;
  int width_;
  InlineFunction::Terms variables_;
  std::optional<InlineFunction> update_;
};

/// Buffers, in order, as the arguments of a procedure.
void pass(std::vector<Loaded::Argument>& arguments, std::span<const Buffer* const> buffers);

}  // namespace opflow::potentials
