#pragma once

#include <opflow/solver/field.hpp>

namespace opflow {

/// A computation that can be repeated bit for bit, and run backward.
class Reversible {
 public:
  struct Outcome {
    Fields results;
    /// What reverse() needs beside the inputs.
    Fields saved;
  };

  virtual ~Reversible() = default;

  /// May return before the device has done, as may reverse().
  virtual Outcome run(const Fields& inputs) = 0;
  /// `values` has the inputs and what was saved, and `cotangents` has those of some results. It adds the
  /// cotangent of each input that varies to `sums`, where one that is absent counts as zero.
  virtual void reverse(const Fields& values, const Fields& cotangents, Fields& sums) = 0;
};

/// One run of a Reversible.
struct Invocation {
  std::shared_ptr<Reversible> program;
  Fields inputs;
  Reversible::Outcome outcome;
};

using Invocations = std::vector<Invocation>;

}  // namespace opflow
