// What a few trial vectors tell about the scales of an operator that is known only by its action.
#pragma once

#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {

/// Each measurement is made when it is first asked for, which is collective, and is then kept.
class Survey {
 public:
  /// How the operator responds to a constant in one entry of the unknowns.
  struct Level {
    /// Relative to its response to noise.
    double response;
    /// Whether the response is only rounding, so that the equation leaves the entry's level open.
    bool is_free;
    /// Whether it leaves a slope open too, as diffusion does without any boundary condition.
    bool is_slope_free = false;
  };

  /// The sizes of the rows of the operator's weak form.
  struct Rows {
    Field reciprocals;
    /// The largest ratio between like rows in different places.
    double contrast;
  };

  struct Means {
    PerEntry magnitude;
    /// Over the volume if the inner product has the mass matrix, and of the real part.
    PerEntry net;
  };

  /// `apply` gives the "image" of its input SymmetryTest::kVector, and `zero` is a vector.
  Survey(const KrylovSpace& space, Routine apply, const Field& zero);

  /// Forgets all measurements. `given` replaces some of the system's arguments in the next.
  void reset(Fields given);

  /// The mean size of equation i for noise of size 1 in entry j is couplings()[i][j].
  const std::vector<PerEntry>& couplings();
  const std::vector<Level>& levels();
  /// For unknowns of these sizes.
  const Rows& rows(const PerEntry& sizes);

  /// The condition number that diffusion with a uniform coefficient would have, roughly.
  double ordinary_condition() const;
  /// Whether the coefficients may vary where rows() cannot tell: each node of a linear element on a line is
  /// on a face, so the penalties of its neighbours hide a single poor element.
  bool may_miss_contrast() const { return may_miss_contrast_; }
  Means means(const Field& vector) const;
  Field constant(const PerEntry& levels) const;
  /// `sample` chooses among independent noises.
  Field trial(const PerEntry& noise, const PerEntry& levels, int sample) const;
  Field image(const Field& vector) const;
  /// An estimate of the operator's norm that does not depend on units.
  double norm();

 private:
  Level level(std::size_t entry);
  bool is_slope_free(std::size_t entry);
  /// The largest of an image's mean magnitudes, relative to those for noise in this entry.
  double response(std::size_t entry, const PerEntry& magnitudes);
  double rounding() const;
  /// Of the sums of several samples.
  double contrast(const std::vector<double>& rows) const;

  KrylovSpace space_;
  Routine apply_;
  Field zero_;
  Field noise_;
  Routine trial_;
  Routine tally_;
  bool may_miss_contrast_;
  Fields given_;
  std::vector<PerEntry> couplings_;
  std::vector<Level> levels_;
  std::optional<std::pair<PerEntry, Rows>> rows_;
};

/// A residual in the weak form, where a penalty on a face reaches only that face's nodes.
Expr weak_form(const KrylovSpace& space, const Expr& residual);

/// Rows whose contrast is no more than this may differ by chance alone.
constexpr double kLeastContrast = 100;

}  // namespace opflow
