// What mathematics says of across(), tried on random formulas. It holds on any number of ranks.
#pragma once

#include <opflow/core/expr/across.hpp>
#include <opflow/core/expr/tangent.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"

namespace opflow::test {

class RandomFormulas {
 public:
  RandomFormulas(int seed, int dimension) : random_(seed), dimension_(dimension) {}

  /// It has no coordinates, which exterior() would keep on this side.
  Expr on_volume(int depth) {
    if (depth == 0) return pick({input("u"), input("w"), input("u") * input("e")});
    const Expr a = on_volume(depth - 1), b = on_volume(depth - 1);
    return pick({a - 2 * b, a * b, sin(a) + b, max(a, b), a + element_mean(b), a + sin(grad(b)[0] / 64)});
  }

  Expr on_faces(int depth) {
    if (depth == 0) {
      const Expr inside = interior(on_volume(1));
      return pick(
          {inside, inside * normal()[dimension_ - 1], inside + x(), inside - exterior(input("e"), same)});
    }
    const Expr a = on_faces(depth - 1), b = on_faces(depth - 1);
    return pick(
        {a - 2 * b, cos(a) * b, min(a, b), a + across(b) / 2, a + interior(sin(lift(across(b)) / 256))});
  }

  const Boundaries same{{"default", {}}};

 private:
  Expr pick(const std::vector<Expr>& choices) { return choices[random_() % choices.size()]; }

  std::mt19937 random_;
  int dimension_;
};

struct Identity {
  std::string name;
  Expr left, right;
};

/// Each is stated at the face nodes, on a grid, and for one value a face.
inline std::vector<Identity> identities_of_across(int seed, int dimension) {
  RandomFormulas random(seed, dimension);
  const Expr u = input("u"), w = input("w"), e = input("e"), n = normal();
  const Expr g = random.on_volume(2), f = random.on_faces(1), h = random.on_faces(0);
  const auto on_grid = [&](const Expr& a) { return on_quadrature(a, 4 + seed % 4); };
  const auto outside = [&](const Expr& a) { return exterior(a, random.same); };
  const Expr is_inner = exterior(input("one"), {{"default", {{"one", 0}}}}) > 0.5;
  const Expr other_normal = where(is_inner, -n, n), by_face = e * face_area();

  std::vector<Identity> all{
      {"the other interior is the exterior", across(interior(g)), outside(g)},
      {"the same on a grid", across(on_grid(interior(g))), on_grid(outside(g))},
      {"the same for a face", across(interior(by_face)), outside(e) * face_area()},
      {"the other normal is opposite", across(n), other_normal},
      {"the normal on a grid", across(on_grid(n)), on_grid(other_normal)},
      {"other dtypes", across(cast(99 * interior(u), DType::Int16)), cast(99 * outside(u), DType::Int16)},
      {"flags", where(across(interior(u) > 0), 1, 2), where(outside(u) > 0, 1, 2)},
      {"it is linear", tangent(across(interior(u * u) * n), u, w), outside(2 * u * w) * other_normal},
      {"its tangent may vary less", tangent(across(interior(u + e)), e, e * e), outside(e * e)}};
  for (const auto& [where, a, b] :
       std::vector<Identity>{{"at nodes", f, h},
                             {"on a grid", on_grid(f), on_grid(h)},
                             {"for a face", interior(by_face), interior(sin(e))}}) {
    all.push_back({"twice is the identity " + where, across(across(a)), a});
    all.push_back({"it is its own transpose " + where, sum(across(a) * b), sum(a * across(b))});
  }
  return all;
}

inline void check_identities(const Discretization& dg, const std::vector<Identity>& identities) {
  NamedExprs sides;
  for (const auto& [name, left, right] : identities)
    sides.insert(sides.end(), {{name, left}, {name + ", right", right}});
  const BoundOperator bound = bind(Operator(sides), dg);
  // Ranks differ, so that a value from the wrong one shows.
  const unsigned seed = 10 * dg.mesh().communicator().rank();
  const Fields arguments{{"u", noise(dg, {}, seed + 1)},
                         {"w", noise(dg, {}, seed + 2)},
                         {"e", noise(dg, Domain::element(), seed + 3)},
                         {"one", dg.interpolate(1)}};
  bound(arguments);  // What is exchanged only once has to last.
  const Fields found = bound(arguments);
  // Only rounding remains, in sums of a few thousand terms at most.
  const double tolerance = dg.precision() == DType::Float64 ? 1e-11 : 1e-3;
  for (const Identity& identity : identities) {
    INFO(identity.name << ": " << to_string(identity.left));
    const std::vector<double> expected = found.at(identity.name + ", right").values();
    CHECK((magnitude(expected) > 0 || dg.mesh().element_count() == 0));
    CHECK(distance(found.at(identity.name).values(), expected) <=
          tolerance * std::max(magnitude(expected), 1.0));
  }
}

inline void check_across(const Discretization& dg, int seed) {
  CAPTURE(seed);
  check_identities(dg, identities_of_across(seed, dg.mesh().dimension()));
}

/// By turns rough, curved and periodic, and by turns in each dimension.
inline Mesh mesh_for_across(int seed) {
  const int dimension = 3 - seed % 3, cells = std::array{7, 4, 2}[dimension - 1];
  switch ((seed + seed / 3) % 3) {
    case 0: return rough_box(dimension, cells);
    case 1: return bent_box(dimension, cells + 1, 2);
    default: return periodic_box(dimension, cells);
  }
}

}  // namespace opflow::test
