#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/potentials/geometry_impl.hpp>
#include <opflow/potentials/refinement.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow::potentials {
namespace {

/// With their pairs, they can be counted in 32 bits.
constexpr std::size_t kMostTargets = 50'000'000;

void check_options(const GeometryOptions& options) {
  const auto require = [](bool holds, std::string_view name, double value, std::string_view fix) {
    if (!holds) throw InputError("GeometryOptions", fmt::format("{} is {}", name, value), fix);
  };
  const double longest = options.longest_panel.value_or(1);
  require(options.wave_number >= 0, "wave_number", options.wave_number, "give the largest that you will use");
  require(longest > 0, "longest_panel", longest, "give a positive length");
  require(options.tolerance >= 1e-13 && options.tolerance <= 1e-3, "the tolerance", options.tolerance,
          "give a number from 1e-13 to 1e-3");
  require(options.data_tolerance.value_or(1) >= 1e-11, "data_tolerance", options.data_tolerance.value_or(1),
          "give a number from 1e-11 on");
}

/// A density may hold the curve's normal or its curvature, which are known only so well.
double data_tolerance_of(const GeometryOptions& options) {
  return options.data_tolerance.value_or(std::max(1e-6, 100 * options.tolerance));
}

std::vector<Panel> panels_of(const std::vector<Curve>& curves, const GeometryOptions& options) {
  if (curves.empty()) throw InputError("Geometry", "there is no curve", "give at least one");
  check_options(options);
  std::vector<Parametrization> formulas;
  formulas.reserve(curves.size());
  for (const Curve& curve : curves)
    formulas.emplace_back(curve, static_cast<int>(formulas.size()), options.data);
  const double for_waves = options.wave_number > 0 ? kLargestPhase / options.wave_number : HUGE_VAL;
  std::vector<Panel> panels =
      refine(formulas, std::min(options.longest_panel.value_or(HUGE_VAL), for_waves), options.tolerance,
             // A solution is rougher than its data.
             std::min(data_tolerance_of(options), 1e-3) / 100);
  orient(panels);
  return panels;
}

std::vector<Planar> planar(const std::string& name, const std::vector<Point>& points) {
  const std::string place = fmt::format("targets '{}'", name);
  if (name.empty()) throw InputError(place, "the empty name stands for the curves", "name them");
  if (points.empty() || points.size() > kMostTargets)
    throw InputError(place, fmt::format("there are {} points", points.size()),
                     fmt::format("give from 1 to {} in one set", kMostTargets));
  std::vector<Planar> converted;
  for (const auto& [x, y, z] : points) {
    if (!(std::abs(x) <= 1e3 * kLongestLength && std::abs(y) <= 1e3 * kLongestLength) || z != 0)
      throw InputError(place, fmt::format("point {} is ({}, {}, {})", converted.size(), x, y, z),
                       "give two finite coordinates, below 1e153");
    converted.emplace_back(x, y);
  }
  return converted;
}

/// Without its quantities.
PointSet places_of(const std::string& name, int geometry, Neighbours neighbours) {
  const auto count = static_cast<std::int32_t>(neighbours.cores.size());
  return {Domain::points(fmt::format("{} of geometry {}", name, geometry), count),
          std::make_shared<Neighbours>(std::move(neighbours))};
}

}  // namespace

std::vector<Point> nodes_of(const Discretization& dg) {
  if (dg.mesh().dimension() != 2)
    throw InputError("nodes_of", fmt::format("the mesh has {} dimensions", dg.mesh().dimension()),
                     "targets lie in the plane: give a 2-D mesh");
  const std::vector<double> coordinates = dg.interpolate(stack({x(), y()})).values();
  std::vector<Point> points(coordinates.size() / 2);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = {coordinates[2 * i], coordinates[2 * i + 1]};
  return points;
}

const PointSet& Geometry::Impl::at(const std::string& targets, std::string_view place) const {
  if (const auto found = places.find(targets); found != places.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& known : places)
    if (!known.first.empty()) names.push_back(known.first);
  throw InputError(place, fmt::format("the geometry has no targets '{}'", targets),
                   names.empty() ? "give them to the Geometry" : suggest(targets, names));
}

Geometry::Geometry(const std::vector<Curve>& curves, const Targets& targets, const GeometryOptions& options) {
  static std::atomic<int> count = 0;
  std::vector<Panel> panels = panels_of(curves, options);
  const int number = ++count;
  std::map<std::string, PointSet> places;
  PointSet& nodes = places[""] = places_of("curves", number, find_neighbours(panels));
  nodes.quantities = of_curves(panels, *nodes.neighbours, nodes.domain);
  for (const auto& [name, points] : targets) {
    const std::vector<Planar> positions = planar(name, points);
    PointSet& own = places[name] = places_of("targets " + name, number, find_neighbours(panels, positions));
    own.quantities = of_targets(name, positions, *own.neighbours, own.domain);
  }
  const double resolved = kLargestPhase / std::ranges::max(panels, {}, &Panel::size).size;
  impl_ = std::make_shared<Impl>(Impl{without_mesh(2, options.device), std::move(places),
                                      std::max(resolved, options.wave_number), std::move(panels),
                                      data_tolerance_of(options)});
}

const Domain& Geometry::domain(const std::string& targets) const {
  return impl_->at(targets, "Geometry::domain").domain;
}

double Geometry::largest_wave_number() const { return impl_->largest_wave_number; }

Field Geometry::evaluate(const Expr& e, const Fields& arguments) const {
  return evaluate_once(bind({{"result", e}}, *this), arguments).at("result");
}

Field Geometry::field(std::span<const double> values, const Type& type) const {
  Type placed = type;
  placed.domain = type.domain.value_or(domain());
  require_domain(space_of(impl_->carrier), *placed.domain, "Geometry::field");
  return impl_->carrier.field(values, placed);
}

Statistics Geometry::statistics() const { return impl_->carrier.statistics(); }

}  // namespace opflow::potentials
