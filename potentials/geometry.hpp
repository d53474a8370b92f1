// Closed curves in the plane and points to evaluate potentials at, which operators are bound to.
#pragma once

#include <numbers>

#include <opflow/solver/bind.hpp>

OPFLOW_BEGIN_API
namespace potentials {

struct Curve {
  /// A smooth 2-vector, periodic in t() from `begin` to `end`. It may run either way.
  Expr position;
  double begin = 0;
  double end = 2 * std::numbers::pi;
};

/// Named sets of points. They may lie anywhere in the plane, on the curves too.
using Targets = std::map<std::string, std::vector<Point>>;

/// A 2-D discretization's nodes, as targets. They are in the order of its fields' values.
std::vector<Point> nodes_of(const Discretization& dg);

struct GeometryOptions {
  Device device = Device::preferred();
  /// The largest wave number that the panels must resolve.
  double wave_number = 0;
  /// For densities that vary faster than the curves.
  std::optional<double> longest_panel = {};
  /// How closely the panels follow the curves.
  double tolerance = 1e-10;
  /// Formulas on the curves, such as boundary values, that the panels must also resolve.
  std::vector<Expr> data = {};
  /// The relative error at which a call refuses a density. A value of 1 accepts every density.
  std::optional<double> data_tolerance = {};
};

/// Curves cut into panels, on one device in float64. A panel has 16 Gauss nodes. The interior is what an odd
/// number of curves enclose. Copies share their data, and may be used from several threads.
class Geometry {
 public:
  /// Refines the panels as needed. They must be short enough for quadrature by expansion. Throws an
  /// InputError for curves that are not closed, are not smooth, or meet.
  explicit Geometry(const std::vector<Curve>& curves, const Targets& targets = {},
                    const GeometryOptions& options = {});

  /// The default is the curves' nodes. No other geometry shares a domain.
  const Domain& domain(const std::string& targets = {}) const;
  /// A call with a larger one is an error.
  double largest_wave_number() const;

  /// These three work as in a Discretization. A field is by default a real scalar on the curves.
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;
  Field field(std::span<const double> values, const Type& type = {}) const;
  Statistics statistics() const;

  struct OPFLOW_INTERNAL Impl;
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Evaluates the operator's potentials on these curves. Unknown targets, and anything that needs a mesh, are
/// InputErrors. A call waits, and throws an InputError for a density that the panels do not resolve.
BoundOperator bind(const Operator& op, const Geometry& geometry);

}  // namespace potentials
OPFLOW_END_API
