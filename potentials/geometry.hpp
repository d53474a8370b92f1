// Closed curves in the plane and points to evaluate potentials at, which operators are bound to.
#pragma once

#include <numbers>

#include <opflow/solver/bind.hpp>

namespace opflow::potentials {

struct Curve {
  /// Two coordinates: a smooth, periodic formula of t(). It may run either way.
  Expr position;
  /// One period.
  double begin = 0;
  double end = 2 * std::numbers::pi;
};

/// Sets of points, by name. They may lie anywhere in the plane, on the curves too.
using Targets = std::map<std::string, std::vector<Point>>;

/// The nodes of a 2-D discretization, in the order of its fields' values.
std::vector<Point> nodes_of(const Discretization& dg);

struct GeometryOptions {
  Device device = Device::preferred();
  /// The largest that the panels must resolve.
  double wave_number = 0;
  /// For densities that vary faster than the curves do.
  std::optional<double> longest_panel = {};
  /// How well a panel's polynomials must follow its curve.
  double tolerance = 1e-10;
  /// Formulas of position() and the curves' other quantities, such as boundary values, for the panels to
  /// follow too.
  std::vector<Expr> data = {};
  /// A call refuses a density if it would err by more than about this share of its size. 1 lets all pass.
  std::optional<double> data_tolerance = {};
};

/// Curves on panels of 16 Gauss nodes, held on one device in float64. The interior is what an odd number
/// of curves enclose. Copies share their data, and all members may be called from several threads.
class Geometry {
 public:
  /// Refines the panels until quadrature by expansion is accurate on them. Throws an InputError for curves
  /// that are not closed, are not smooth, or meet.
  explicit Geometry(const std::vector<Curve>& curves, const Targets& targets = {},
                    const GeometryOptions& options = {});

  /// Of a set of targets, or of the curves' nodes. No other geometry has it.
  const Domain& domain(const std::string& targets = {}) const;
  /// A larger one is an error when an operator is called with it.
  double largest_wave_number() const;

  /// Computes an expression once. Use bind() for one that is computed often.
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;
  /// Copies values to the device. Parts that `type` leaves open are those of a real scalar on the curves.
  Field field(std::span<const double> values, const Type& type = {}) const;
  /// Waits for the work submitted so far.
  Statistics statistics() const;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Gives the operator's potentials and geometric quantities their meaning. Throws an InputError for unknown
/// targets, and for anything that needs a mesh. A call waits, and throws one for a density that the panels do
/// not resolve.
BoundOperator bind(const Operator& op, const Geometry& geometry);

}  // namespace opflow::potentials
