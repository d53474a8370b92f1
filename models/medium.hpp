// Materials that vary within an element. Unless the mass matrix is diagonal, a product of nodal values is
// not symmetric, so a wave that is multiplied by such a material in that way can gain energy.
#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow::models {

/// The parameters of one material. If all are constant but for steps, as where() makes them, each element
/// that is not collocated takes their means. That is exact for steps on faces, and costs nothing in a stage.
class Medium {
 public:
  Medium(Blueprint& model, std::vector<Expr> parameters)
      : model_(&model), parameters_(std::move(parameters)) {}

  /// For a parameter that adds up by volume, such as a density.
  Expr density(const Expr& parameter) const;
  /// For a speed, whose mean keeps the time of travel. It is 0 if any node's is.
  Expr speed(const Expr& parameter) const;

  /// coefficient × rate, for a coefficient that is not negative. Where that varies, the product is projected:
  /// the weight-adjusted method of Chan, Hewett and Warburton, SIAM J. Sci. Comput. 39 (2017).
  Expr times(const Expr& coefficient, const Expr& rate) const;
  /// For the terms on faces, which take energy out only if their impedances are constant along each face.
  Expr impedance(const Expr& at_nodes) const;

 private:
  Expr averaged(const Expr& parameter, Expr (*mean)(const Expr&)) const;

  Blueprint* model_;
  std::vector<Expr> parameters_;
};

}  // namespace opflow::models
