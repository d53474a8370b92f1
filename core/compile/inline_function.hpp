#pragma once

#include <opflow/core/compile/compile.hpp>
#include <opflow/core/kernel/code.hpp>

namespace opflow {

/// Pointwise and tensor expressions, compiled as those of an operator are, for use within any procedure.
class InlineFunction {
 public:
  /// By name, a term for each entry of a tensor. A complex entry has two: its real and imaginary parts.
  using Terms = std::map<std::string, std::vector<code::Term>>;

  /// Each input needs a dtype, and is a scalar unless it has a shape. `precision` is the dtype of real
  /// numbers with no other partner. Throws a TypeError, also for anything that needs a mesh.
  InlineFunction(const NamedExprs& results, const std::map<std::string, Type>& inputs,
                 DType precision = DType::Float64);

  const Type& type(const std::string& result) const { return types_.at(result); }
  /// The scalar graph, with an output for each result.
  const kernel::Kernel& lowered() const { return kernel_; }

  /// Emits the statements. The inputs' terms are converted to their dtypes and to `width` lanes. Those that
  /// no result needs may be left out.
  Terms operator()(code::Builder& code, const Terms& inputs, int width = 1) const;

  /// The same on the host, for numbers of the inputs' dtypes. Several points follow one another, each with
  /// all its entries.
  using Words = std::map<std::string, std::vector<kernel::Word>>;
  Words evaluate(const Words& inputs, std::size_t points = 1) const;

 private:
  std::map<std::string, Type> types_;
  kernel::Kernel kernel_;
  /// By output of the kernel.
  std::vector<std::string> names_;
};

/// The inferred type of each result alone, with the same rules. A literal takes the dtype it is stored in.
std::map<std::string, Type> inline_types(const NamedExprs& results, const std::map<std::string, Type>& inputs,
                                         DType precision = DType::Float64);

}  // namespace opflow
