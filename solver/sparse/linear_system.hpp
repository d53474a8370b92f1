#pragma once

#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {

/// An equation for the packed unknowns. The functions take vectors that are inputs or stored().
struct LinearSystem {
  /// If it is linearised at a vector, that is given under both names. Only the first is differentiated by.
  static constexpr const char* kPoint = "(point)";
  static constexpr const char* kFrozenPoint = "(frozen point)";

  Packing packing;
  std::function<Expr(const Expr&)> affine;
  /// The same without its constant terms.
  std::function<Expr(const Expr&)> linear;
  Fields arguments;
  /// Seldom suits a system whose solves need not repeat one another's bits.
  Routine::Runs runs = Routine::Runs::Often;

  const Discretization& dg() const { return packing.discretization(); }
  /// For errors.
  std::string place() const;
  /// Builds a routine whose inputs are the system's arguments, `vectors` and `others`.
  Routine routine(NamedExprs results, const std::vector<std::string>& vectors, Fields others = {}) const;

  /// Across how many faces an unknown can act. A kernel or a host function is taken to stay in its element.
  int depth() const;
  /// Without what the unknowns do through reductions over the mesh, which would fill the matrix.
  LinearSystem local_part() const;
  /// With the operator in kernels of its own. That costs a pass through memory, but all routines share them.
  LinearSystem apart() const;
};

/// An approximate inverse of a LinearSystem's linear part. All that it does is collective.
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;
  /// Must precede the first use. `given` replaces some of the system's arguments. Throws an InputError or a
  /// RunError if this kind does not suit the operator.
  virtual void update(const Fields& given) = 0;
  /// May return before the device has done.
  virtual Field operator()(const Field& residual) const = 0;
};

}  // namespace opflow
