#pragma once

#include <opflow/solver/laws/state_checks.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

/// Checks the types of `values`, which Packing::by_field() has ordered: each is real if its field is, and no
/// scalar but 0 stands for a tensor. `what` starts a message, as "the rate of" does.
void check_field_values(const State& state, const NamedExprs& values, const Fields& arguments,
                        std::string_view what);

/// Collective. Holds the conditions of a law's `rates` to the mesh, also where no term reads them. Steady
/// diffusion needs a value or a flux on every boundary.
void check_law(const Operator& rates, const Mesh& mesh, Regime regime);

/// Holds a state to what a conservation law takes for granted. It does nothing for rates that are not a
/// law's. A fault is an InputError before the first step, and a RunError after it.
class LawWatch {
 public:
  /// `stiff` has the terms that a method takes implicitly. `state` gives the types, and is not kept.
  LawWatch(const Operator& rates, const std::optional<Operator>& stiff, const State& state, Regime regime);

  /// Before a run. It costs nothing if the run goes on from the last one, with the same arguments.
  void start(const State& state, const Fields& arguments, bool has_new_arguments = true);
  /// After each step. It waits for the state only now and then.
  void follow(const State& state, const Fields& arguments, bool is_last);
  /// After a steady solve, this is all that is left to do.
  void examine_boundaries(const State& state, const Fields& arguments);

 private:
  /// Checks that share a program.
  struct Group {
    std::vector<StateCheck> checks;
    std::optional<BoundOperator> measures;
    std::int64_t checked_at = 0;
  };

  /// Whether any check needs the earlier state to stay.
  bool examine(Group& group, const State& state, const Fields& arguments);

  std::shared_ptr<const ConservationLaw> law_;
  Group coefficients_, boundaries_;
  int boundary_interval_ = 0;
  std::optional<std::int64_t> last_step_;
  /// Since the boundaries began to take something in.
  std::optional<Field> earlier_;
  double earlier_time_ = 0;
};

}  // namespace opflow
