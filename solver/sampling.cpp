#include <opflow/solver/sampling.hpp>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/locate.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

[[noreturn]] void refuse_station(const Stations& stations, std::size_t i, std::size_t dimension) {
  const Point& point = stations.points[i];
  while (dimension < point.size() && (point[dimension] != 0 || point.back() != 0)) ++dimension;
  throw InputError(stations.places.empty() ? fmt::format("point {}", i) : stations.places[i],
                   fmt::format("the point {}({}) is outside the mesh",
                               stations.names.empty() ? "" : fmt::format("'{}' at ", stations.names[i]),
                               fmt::join(std::span(point).first(dimension), ", ")),
                   "choose a point in an element, or on the boundary");
}

std::vector<Location> locations_of(const Stations& stations, const Mesh& mesh) {
  const std::size_t count = stations.points.size();
  const auto fits = [&](const std::vector<std::string>& list) {
    return list.empty() || list.size() == count;
  };
  if (count == 0 || !fits(stations.names) || !fits(stations.places))
    throw InputError(place_or("Stations"),
                     fmt::format("there are {} points, {} names and {} places", count, stations.names.size(),
                                 stations.places.size()),
                     "give at least one point, and a name for each or for none");
  std::vector<Location> found;
  for (const std::optional<Location>& location : Locator(mesh).find_all(stations.points)) {
    const Point& point = stations.points[found.size()];
    const bool is_in_space =
        std::all_of(point.begin() + mesh.dimension(), point.end(), [](double x) { return x == 0; });
    if (!location || !is_in_space) refuse_station(stations, found.size(), mesh.dimension());
    found.push_back(*location);
  }
  return found;
}

/// The factor makes reals of bools and whole numbers. Errors speak of `e` without it.
NamedExprs sampled_result(const Expr& e) {
  const PlaceScope scope(e.place());
  return {{kSamples, 1.0 * volume_value(e)}};
}

BoundOperator at_stations(BoundOperator bound, const Stations& stations) {
  const Discretization& dg = bound.impl().dg;
  const std::vector<Location> locations = locations_of(stations, dg.mesh());
  std::vector<kernel::Interpolant> interpolants(locations.size());
  parallel_for(std::ssize(locations),
               [&](std::int64_t i) { interpolants[i] = interpolant_at(space_of(dg), locations[i]); });
  bound.impl().options.sampled_at =
      std::make_shared<std::vector<kernel::Interpolant>>(std::move(interpolants));
  return bound;
}

}  // namespace

Stations stations_on_line(const Point& from, const Point& to, int count) {
  if (count < 2)
    throw InputError(place_or("stations_on_line"), fmt::format("a line cannot have {} points", count),
                     "give 2 or more, since both ends count");
  Stations line{std::vector<Point>(count)};
  for (int i = 0; i < count; ++i)
    for (std::size_t axis = 0; axis < from.size(); ++axis)
      line.points[i][axis] = std::lerp(from[axis], to[axis], i / (count - 1.0));
  return line;
}

void require_in_mesh(const Stations& stations, const Mesh& mesh) { locations_of(stations, mesh); }

BoundOperator bind_sampler(const State& state, const Expr& e, const Stations& stations,
                           const Fields& arguments) {
  return at_stations(StateAccess::bind(state, sampled_result(e), arguments), stations);
}

std::vector<std::int64_t> extents_of_samples(const Field& samples) {
  const Type& type = samples.type();
  std::vector<std::int64_t> extents(type.shape->extents.begin(), type.shape->extents.end());
  if (is_complex(*type.dtype)) extents.push_back(2);
  return extents;
}

std::vector<double> sample(const Discretization& dg, const Expr& e, const Stations& stations,
                           const Fields& arguments) {
  return evaluate_once(at_stations(bind_template(sampled_result(e), dg), stations), arguments)
      .at(kSamples)
      .values();
}

Field samples_of(const State& state, const Expr& e, const Stations& stations, const Fields& arguments) {
  return evaluate_once(bind_sampler(state, e, stations, arguments), StateAccess::arguments(state, arguments))
      .at(kSamples);
}

std::vector<double> sample(const State& state, const Expr& e, const Stations& stations,
                           const Fields& arguments) {
  return samples_of(state, e, stations, arguments).values();
}

}  // namespace opflow
