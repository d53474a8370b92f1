#pragma once

#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/sparse/direct_solver.hpp>

namespace opflow {

/// The preconditioner that a system's settings name, or else a list of them to try in turn.
class Preconditioning : public Preconditioner {
 public:
  enum class Kind : std::uint8_t { None, BlockJacobi, BlockIlu, Multigrid, Direct };

  /// What is known of the operator.
  struct Traits {
    /// It is the identity less a dissipative operator, and so may need no help.
    bool is_stage;
    /// As SymmetryTest measures it.
    double asymmetry;
    /// It includes the inverse mass matrix.
    bool is_strong;
  };

  /// Throws an InputError if the settings name one that the unknowns do not allow.
  Preconditioning(LinearSystem system, const SolverOptions& settings, const Traits& traits);

  /// Makes the direct solver more attractive. It must precede update().
  void expect_many_solves() { candidates_.front().most_flops *= 100; }
  /// It passes over those that do not suit the operator, unless none is left.
  void update(const Fields& given) override;
  Field operator()(const Field& residual) const override { return (*present_)(residual); }

  Kind kind() const { return candidates_[choice_].kind; }
  std::string name() const;
  /// Whether it leaves a condition number near 1, on any mesh and for any contrast.
  bool is_robust() const { return kind() == Kind::Multigrid || kind() == Kind::Direct; }
  /// The most iterations that ten digits should take with it.
  int patience() const;
  /// Whether a later one is likely to succeed where this one is slow.
  bool has_stronger();
  /// Whether the direct solver comes later, and would not take long.
  bool can_factor_soon();
  /// Goes on to the next, with the arguments of the last update. Tells whether there was one.
  bool fall_back();

  /// The position in the list. After choose(), update() must come.
  int choice() const { return choice_; }
  void choose(int choice);

 private:
  struct Candidate {
    Kind kind;
    /// The direct solver is passed over if it would take more.
    double most_flops = HUGE_VAL;
  };

  std::vector<Candidate> candidates_for(const SolverOptions& settings) const;
  bool is_affordable(const Candidate& candidate);
  void skip_unaffordable();
  std::shared_ptr<DirectSolver> direct();
  std::shared_ptr<Preconditioner> make(Kind kind);

  LinearSystem system_;
  Traits traits_;
  std::vector<Candidate> candidates_;
  int choice_ = 0;
  Fields given_;
  std::shared_ptr<DirectSolver> direct_;
  std::shared_ptr<Preconditioner> present_;
};

}  // namespace opflow
