// The values of expressions at many points. Each is what probe() gives there.
#pragma once

#include <opflow/solver/state.hpp>

OPFLOW_BEGIN_API

/// Points at which to take values.
struct Stations {
  std::vector<Point> points;
  /// Empty, or one for each point.
  std::vector<std::string> names = {};
  /// Likewise: where each was written, for messages.
  std::vector<std::string> places = {};
};

/// So many, evenly spaced, with both ends among them.
Stations stations_on_line(const Point& from, const Point& to, int count);

/// By point, and then by entry of `e`. A complex entry is its real and then its imaginary part. A point
/// outside the mesh is an InputError. All ranks give the same points, and get all values. Collective.
std::vector<double> sample(const Discretization& dg, const Expr& e, const Stations& stations,
                           const Fields& arguments = {});
/// Takes the state's fields and time as inputs.
std::vector<double> sample(const State& state, const Expr& e, const Stations& stations,
                           const Fields& arguments = {});

OPFLOW_END_API
