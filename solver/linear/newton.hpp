#pragma once

#include <opflow/solver/linear/krylov.hpp>

namespace opflow {

/// Steps of Newton's method for the change d in: mass × d = step × rates(anchor + d). That is an implicit
/// stage if the mass is 1, and the steady state if it is 0.
class Newton {
 public:
  /// Takes an input or a stored() vector.
  using Rates = std::function<Expr(const Expr&)>;

  struct Equation {
    Field anchor;
    double mass;
    double step;
    /// Replaces some of the arguments.
    Fields given = {};
  };

  struct Iterate {
    Field change;
    /// The anchor plus the change.
    Field point;
    Field residual;
    /// By entry: the largest magnitude of the point, and the residual's sum of squares.
    PerEntry peaks;
    PerEntry squares;

    bool is_finite() const;
  };

  struct Step {
    Iterate end;
    /// The share of the full correction that it took.
    double damping;
    /// The largest of that correction's entries, each relative to its field.
    double size;
    /// What is left of the error, as far as the preconditioner tells.
    double contraction;
    /// That error, relative to the fields.
    double error;
  };

  /// `jacobian` is what jacobian_of() gives. The linearisation at `sample` tells which linear solver suits.
  Newton(const Packing& packing, const Rates& jacobian, const Rates& rates, const Equation& sample,
         const SolverOptions& settings, KrylovKit::Kind kind);

  KrylovKit& kit() { return kit_; }
  /// The arguments that linearise the equation at a point.
  static Fields linearisation(const Equation& equation, const Field& point);

  /// At change + damping × correction.
  Iterate at(const Equation& equation, const Field& change, const Field& correction, double damping) const;
  Iterate at(const Equation& equation, const Field& change) const { return at(equation, change, change, 0); }
  /// What each entry is measured against, if these are the largest magnitudes.
  PerEntry sizes_for(const PerEntry& peaks);

  struct Limits {
    /// A step of this size is taken unseen, since rounding may hide its gain.
    double negligible;
    double least_damping;
    Persistence persistence;
  };
  /// Solves with the kit's present preconditioner, and adds those iterations to `report`. Then it shortens
  /// the correction until the error falls. Throws a NoConvergence if either fails.
  Step step(const Equation& equation, const Iterate& start, const Limits& limits, const std::string& place,
            SolveReport& report);

 private:
  /// By entry: the sums of squares, and then the largest magnitudes.
  std::pair<PerEntry, PerEntry> measure(const Field& vector) const;
  double error_of(const Iterate& iterate, const PerEntry& sizes) const;

  KrylovKit kit_;
  Routine evaluate_;
  Routine measure_;
};

/// Gives each entry the largest of its field, or 1 if that is 0.
PerEntry sizes_of_fields(const Packing& packing, PerEntry peaks);
/// The norm of a residual whose entries count in these sizes.
double scaled_norm(const PerEntry& squares, const PerEntry& sizes);

}  // namespace opflow
