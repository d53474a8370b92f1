// Whether the panels resolve the densities that a call brings. They were fixed before those were known.
#pragma once

#include <opflow/potentials/geometry_impl.hpp>

namespace opflow::potentials {

class ResolutionCheck {
 public:
  /// For the potentials and the curve integrals below `roots`, whose targets are all known.
  ResolutionCheck(const std::vector<Expr>& roots, Geometry geometry);

  /// What the call must compute beside its results.
  NamedExprs needs() const;
  /// Takes those out of `computed`. Throws an InputError for a density that polynomials do not follow.
  /// A solution need only be good from afar, since the calls that take it check it again.
  void operator()(Fields& computed, bool is_solution) const;

 private:
  struct Density {
    Expr values;
    /// The size of the terms that it is made of, which may cancel.
    std::optional<Expr> scale;
    /// For messages.
    std::string role;
    Place place;
    /// By panel, whether a target is near enough to see its polynomial.
    std::vector<bool> is_near;
  };

  Density& density(const Expr& values, std::string role, const Place& place);
  void check(const Density& density, const std::vector<double>& values, double size, bool from_afar) const;

  Geometry geometry_;
  std::vector<Density> densities_;
};

}  // namespace opflow::potentials
