#pragma once

#include <complex>

#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {

/// A perturbation of the packed state that changes as exp(rate t).
struct Mode {
  std::complex<double> rate;
  Field shape = 0.0;
  /// The size of each entry of the shape.
  std::vector<double> sizes;
  /// The entry in which it is fastest.
  int entry = 0;
  /// Whether `rate` is an eigenvalue by itself, and does not stand for many of about its size.
  bool is_isolated = false;
};

/// The derivative of an operator's rates by the state, applied without a matrix.
class Jacobian {
 public:
  /// `rates` has one expression for each field. `arguments` must outlive this, and keep their types.
  Jacobian(const Packing& packing, const NamedExprs& rates, const Fields& arguments);

  bool is_zero() const;
  bool depends_on_state() const;
  bool depends_on_time() const;
  bool varies() const { return depends_on_state() || depends_on_time(); }

  /// The largest rate in each entry that rough perturbations of these sizes cause. It costs one product.
  std::vector<double> response(const State& state, const std::vector<double>& sizes) const;
  /// The mode whose rate is largest in size. Once that is clearly below `slow`, an upper estimate does.
  /// `weight` may count a rate for more or less by its direction.
  Mode fastest_mode(const State& state, double slow = 0,
                    const std::function<double(std::complex<double>)>& weight = {}) const;
  /// The mode that an entry of the state itself is closest to.
  Mode own_mode(const State& state, const std::vector<double>& magnitudes, int entry) const;

 private:
  class PowerIteration;

  Field noise(const std::vector<double>& sizes) const;

  Packing packing_;
  const Fields& arguments_;
  Routine product_;
  Routine noise_;
  mutable std::optional<Field> seeds_;
};

}  // namespace opflow
