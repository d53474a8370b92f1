// Operators bound to a discretization, ready to be called.
#pragma once

#include <opflow/core/types/operator.hpp>
#include <opflow/solver/discretization.hpp>

OPFLOW_BEGIN_API

/// Results that may still be under way.
class Future {
 public:
  explicit Future(Fields results) : results_(std::move(results)) {}

  /// Gives a result without waiting. It can be an argument of another submission at once.
  const Field& operator[](const std::string& name) const;
  bool ready() const;
  /// Waits, and throws what the computation threw.
  const Fields& get() const&;
  Fields get() && { return get(); }

 private:
  Fields results_;
};

/// What an operator is compiled to.
struct Explanation {
  std::string types;
  /// The instructions, with their priorities and dependencies.
  std::string instructions;
  /// The order of execution, with discards and buffers.
  std::string schedule;
  /// The dataflow graph, for Graphviz.
  std::string dot;
  /// The generated kernels. It is empty on the host.
  std::string source;
  int kernels = 0;
  /// Counts arguments, results and temporaries.
  std::int64_t peak_bytes = 0;
};

/// An operator prepared for calls on one discretization. It compiles a program for each combination of
/// argument types, and keeps it. Copies share their programs, and may be used from several threads.
class BoundOperator {
 public:
  /// Returns without waiting. It checks the arguments first. Submissions to a discretization run in order.
  Future submit(const Fields& arguments = {}) const;
  Fields operator()(const Fields& arguments = {}) const { return submit(arguments).get(); }

  /// Builds and runs no kernel.
  Explanation explain(const Fields& arguments = {}) const;

  struct OPFLOW_INTERNAL Impl;
  explicit BoundOperator(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

/// Checks the operator against the mesh. The dimensions must fit, and the conditions must cover its
/// boundaries.
BoundOperator bind(const Operator& op, const Discretization& dg);

OPFLOW_END_API
