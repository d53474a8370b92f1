// Operators bound to a discretization, ready to be called.
#pragma once

#include <opflow/core/types/operator.hpp>
#include <opflow/solver/discretization.hpp>

namespace opflow {

/// The results of a submission.
class Future {
 public:
  explicit Future(Fields results) : results_(std::move(results)) {}

  /// Does not wait: the field can be an argument of another submission at once.
  const Field& operator[](const std::string& name) const;
  bool ready() const;
  /// Waits, and throws what the computation threw.
  const Fields& get() const&;
  Fields get() && { return get(); }

 private:
  Fields results_;
};

/// What the compiler and the scheduler made of an operator, as text for people.
struct Explanation {
  std::string types;
  /// With priorities and dependencies.
  std::string instructions;
  /// The order of execution, with discards and buffers.
  std::string schedule;
  /// The dataflow graph, for Graphviz.
  std::string dot;
  /// The generated kernels; empty on the host.
  std::string source;
  int kernels = 0;
  /// Arguments, results and temporaries together.
  std::int64_t peak_bytes = 0;
};

/// Compiles one program for each combination of argument types that it meets, and keeps it.
/// Copies share their programs, and all members may be called from several threads.
class BoundOperator {
 public:
  /// Checks the arguments and returns at once. Submissions to a discretization run in order.
  Future submit(const Fields& arguments = {}) const;
  Fields operator()(const Fields& arguments = {}) const { return submit(arguments).get(); }

  /// Builds and runs nothing.
  Explanation explain(const Fields& arguments = {}) const;

  struct Impl;
  explicit BoundOperator(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

/// Checks what the mesh decides: dimensions, and the names and cover of boundaries.
BoundOperator bind(const Operator& op, const Discretization& dg);

}  // namespace opflow
