#include <opflow/core/mesh/patch.hpp>

#include <opflow/core/mesh/corners.hpp>

namespace opflow {
namespace {

using namespace points;

constexpr int kMaxNewtonSteps = 20;
/// In reference coordinates. The error that it leaves is of its square.
constexpr double kLastStep = 1e-8;
/// Newton's method may overshoot the face by this depth on its way to a point inside.
constexpr double kLargestOvershoot = 0.5;
/// Near a centre of curvature the distance has almost no minimum. Its second derivative then counts as this
/// share of a flat face's.
constexpr double kLeastConvexity = 0.01;

/// The last power of s that goes with the i-th of r.
int last_column(ElementShape shape, int degree, int i) {
  return shape.dimension() < 2 ? 0 : shape.is_tensor() ? degree : degree - i;
}

int last_row(ElementShape shape, int degree) { return shape.dimension() == 0 ? 0 : degree; }

/// The binomial coefficient of `degree` × x over k, with its derivatives by x. It starts at k = 0.
struct NewtonPolynomial {
  double value = 1, slope = 0, curvature = 0;

  /// From k to k + 1.
  void raise(int k, int degree, double x) {
    const double factor = (degree * x - k) / (k + 1), rate = degree / (k + 1.0);
    curvature = curvature * factor + 2 * slope * rate;
    slope = slope * factor + value * rate;
    value *= factor;
  }
};

}  // namespace

std::vector<ReferenceCoordinates> Patch::lattice_of(ElementShape shape, int degree) {
  std::vector<ReferenceCoordinates> all;
  for (int i = 0; i <= last_row(shape, degree); ++i)
    for (int j = 0; j <= last_column(shape, degree, i); ++j)
      all.push_back({1.0 * i / degree, 1.0 * j / degree, 0});
  return all;
}

// On an even lattice, the coefficients are the forward differences of the nodes.
Patch::Patch(ElementShape shape, int degree, std::span<const Point> nodes)
    : shape_(shape),
      degree_(degree),
      coefficients_(static_cast<std::size_t>(degree + 1) * (degree + 1)),
      bounds_(nodes) {
  const auto entry = [&](int i, int j) -> Point& { return coefficients_[i * (degree + 1) + j]; };
  const int rows = last_row(shape, degree);
  auto next = nodes.begin();
  for (int i = 0; i <= rows; ++i) {
    const int columns = last_column(shape, degree, i);
    for (int j = 0; j <= columns; ++j) entry(i, j) = *next++;
    for (int pass = 1; pass <= columns; ++pass)
      for (int j = columns; j >= pass; --j) entry(i, j) = entry(i, j) - entry(i, j - 1);
  }
  for (int pass = 1; pass <= rows; ++pass)
    for (int i = rows; i >= pass; --i)
      for (int j = 0; j <= last_column(shape, degree, i); ++j) entry(i, j) = entry(i, j) - entry(i - 1, j);

  // Between its nodes, a face bulges by less than they leave the straight one.
  const Corners straight(shape, [&](int k) { return jet(shape.vertex(k)).at; });
  double bulge = 0;
  for (const ReferenceCoordinates& at : lattice_of(shape, degree))
    bulge = std::max(bulge, length(jet(at).at - straight[0] - straight.offset_at(at)));
  bounds_ = bounds_.widened(bulge);
}

Patch::Jet Patch::jet(const ReferenceCoordinates& at) const {
  Jet sum;
  NewtonPolynomial of_r;
  for (int i = 0; i <= last_row(shape_, degree_); ++i) {
    Point value{}, slope{}, curvature{};
    NewtonPolynomial of_s;
    for (int j = 0; j <= last_column(shape_, degree_, i); ++j) {
      const Point& coefficient = coefficients_[i * (degree_ + 1) + j];
      value = value + of_s.value * coefficient;
      slope = slope + of_s.slope * coefficient;
      curvature = curvature + of_s.curvature * coefficient;
      of_s.raise(j, degree_, at[1]);
    }
    sum = {sum.at + of_r.value * value,     sum.r + of_r.slope * value,  sum.s + of_r.value * slope,
           sum.rr + of_r.curvature * value, sum.rs + of_r.slope * slope, sum.ss + of_r.value * curvature};
    of_r.raise(i, degree_, at[0]);
  }
  return sum;
}

double Patch::distance_to_edge(const Point& point, int from, int to) const {
  const Point start = shape_.vertex(from), way = shape_.vertex(to) - start;
  double share = 0.5, least = HUGE_VAL;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    const Jet here = jet(start + share * way);
    const Point gap = here.at - point, tangent = way[0] * here.r + way[1] * here.s;
    const Point bend = way[0] * way[0] * here.rr + 2 * way[0] * way[1] * here.rs + way[1] * way[1] * here.ss;
    const double flat = dot(tangent, tangent),
                 convexity = std::max(flat + dot(gap, bend), kLeastConvexity * flat);
    const double next = std::clamp(share - dot(gap, tangent) / convexity, 0.0, 1.0);
    least = std::min(least, length(gap));
    if (std::abs(next - share) < kLastStep) return std::min(least, length(gap + (next - share) * tangent));
    share = next;
  }
  return least;
}

double Patch::distance_to_interior(const Point& point) const {
  Point at = Corners(shape_, [&](int k) { return shape_.vertex(k); }).centre();
  for (int step = 0; step < kMaxNewtonSteps && shape_.least_depth(at) > -kLargestOvershoot; ++step) {
    const Jet here = jet(at);
    const Point gap = here.at - point;
    const double rr = dot(here.r, here.r) + dot(gap, here.rr), ss = dot(here.s, here.s) + dot(gap, here.ss);
    const double rs = dot(here.r, here.s) + dot(gap, here.rs), determinant = rr * ss - rs * rs;
    if (!(rr > 0 && determinant > 0)) break;  // There is no minimum here.
    const double by_r = dot(gap, here.r), by_s = dot(gap, here.s);
    const Point move{(rs * by_s - ss * by_r) / determinant, (rs * by_r - rr * by_s) / determinant, 0};
    at = at + move;
    if (length(move) < kLastStep)
      return shape_.least_depth(at) >= 0 ? length(gap + move[0] * here.r + move[1] * here.s) : HUGE_VAL;
  }
  return HUGE_VAL;
}

double Patch::distance_to(const Point& point) const {
  if (shape_.dimension() == 0) return length(coefficients_[0] - point);
  if (shape_.dimension() == 1) return distance_to_edge(point, 0, 1);
  double least = distance_to_interior(point);
  if (std::isfinite(least)) return least;
  for (int k = 0; k < shape_.vertices(); ++k)
    least = std::min(least, distance_to_edge(point, k, (k + 1) % shape_.vertices()));
  return least;
}

}  // namespace opflow
