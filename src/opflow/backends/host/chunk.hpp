// Interprets a kernel on a few elements, one value at a time.
#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow::host {

using kernel::Id;
using kernel::Word;

/// An array in plain order, or else a number.
struct Input {
  const void* memory;
  double number;
};

/// A value to compute, and the ones that are not needed after it.
struct Step {
  Id value;
  std::vector<Id> last_uses;
};

std::vector<Step> plan_steps(const kernel::Kernel& kernel);

/// Reduces in pairs, so that rounding errors grow with the logarithm of the length. Overwrites `terms`.
Word fold(Function f, DType dtype, std::span<Word> terms);

class Chunk {
 public:
  Chunk(const Space& space, const kernel::Kernel& kernel, std::span<const Input> inputs, std::int64_t first,
        int count)
      : space_(space),
        kernel_(kernel),
        inputs_(inputs),
        first_(first),
        count_(count),
        values_(kernel.graph.size()) {}

  void compute(const std::vector<Step>& steps);
  void store(const kernel::Kernel::Output& output, void* memory) const;
  /// Appends one word for each component.
  void reduce(const kernel::Kernel::Output& output, std::vector<Word>& partials) const;

 private:
  /// By element, then by place.
  using Words = std::vector<Word>;

  int points(kernel::Extent extent) const { return kernel::points(extent, space_.element); }
  template <class Entry>
  Words tabulate(kernel::Extent extent, Entry entry) const;
  /// A value at every place of an extent that holds its own. It may be copied to `scratch`.
  const Words& spread(Id id, kernel::Extent extent, Words& scratch) const;

  Words evaluate(const kernel::Value& value) const;
  Words load(const kernel::Value& value) const;
  Words pointwise(const kernel::Value& value) const;
  Words product(const kernel::Value& value) const;

  const Space& space_;
  const kernel::Kernel& kernel_;
  std::span<const Input> inputs_;
  std::int64_t first_;
  int count_;
  std::vector<Words> values_;
};

}  // namespace opflow::host
