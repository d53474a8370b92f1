// What the solves of one system share: the choice of a method, its kernels, the preconditioner and the
// survey.
#pragma once

#include <opflow/solver/linear/iterate.hpp>
#include <opflow/solver/linear/preconditioning.hpp>
#include <opflow/solver/linear/scaling.hpp>
#include <opflow/solver/linear/symmetry.hpp>

namespace opflow {

/// Kernels are built when they are first needed.
class KrylovKit {
 public:
  enum class Kind : std::uint8_t {
    /// The identity less a dissipative operator. Its error is no larger than its residual, which is cheap to
    /// know.
    ImplicitStage,
    General,
  };

  /// For CG, throws an InputError if the operator is not symmetric. For a stage, builds the kernels of the
  /// method that it starts with.
  KrylovKit(const LinearSystem& system, const SolverOptions& settings, Kind kind);

  /// Computes the preconditioner. It must precede a solve if there is one, and whenever the arguments of a
  /// general system have changed. Here and there, `given` replaces some of the system's arguments.
  void precondition(const Fields& given = {});
  /// Throws an InputError if a field diffuses, but no boundary has a value or a flux for it.
  void require_boundary_conditions();
  /// Starts a solve.
  void begin(const Fields& given);
  void set_tolerance(std::optional<double> tolerance) { settings_.tolerance = tolerance; }

  /// They name the method that solves start with.
  const SolverOptions& settings() const { return settings_; }
  bool is_stage() const { return kind_ == Kind::ImplicitStage; }
  bool is_preconditioned() const { return preconditioning_->kind() != Preconditioning::Kind::None; }
  Preconditioning& preconditioning() const { return *preconditioning_; }
  const KrylovSpace& space() const { return space_; }
  const Field& zero() const { return zero_; }
  /// Only if solves start with CG.
  const SymmetryTest& symmetry() const { return *symmetry_; }
  Survey& survey();
  const Evaluator& evaluator(Weighing weighing) { return kernels(weighing).evaluator; }

  /// A pass of CG, or of GMRES once that has taken over in this solve.
  Field correction(Weighing weighing, const Residual& residual, const Fields& given,
                   Convergence& convergence);

 private:
  struct Kernels {
    KrylovSpace space;
    Evaluator evaluator;
    std::unique_ptr<KrylovMethod> cg;
    std::unique_ptr<KrylovMethod> gmres;
  };

  Preconditioning::Traits choose_method();
  const Routine& apply();
  Kernels& kernels(Weighing weighing);
  const KrylovMethod& method(Weighing weighing, bool is_cg);
  std::unique_ptr<KrylovMethod> make_cg(const KrylovSpace& space) const;
  std::unique_ptr<KrylovMethod> make_gmres(const KrylovSpace& space) const;

  SolverOptions settings_;
  Kind kind_;
  bool is_automatic_;
  KrylovSpace space_;
  Field zero_;
  std::optional<Routine> apply_;
  std::optional<SymmetryTest> symmetry_;
  std::optional<Survey> survey_;
  /// The arguments for a survey that is still to be made.
  std::optional<Fields> unsurveyed_;
  std::shared_ptr<Preconditioning> preconditioning_;
  std::map<Weighing, Kernels> kernels_;
};

}  // namespace opflow
