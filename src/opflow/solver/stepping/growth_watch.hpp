#pragma once

#include <opflow/solver/stepping/stability_limit.hpp>

namespace opflow {

/// Tells numerical instability from real growth, while the values are still finite. Until an entry of the
/// state has grown, it only reads the state every few steps.
class GrowthWatch {
 public:
  /// `limit` is null unless the step is fixed, since any other looks after its own stability. The arguments
  /// must outlive this.
  GrowthWatch(Dynamics& dynamics, StabilityLimit* limit) : dynamics_(dynamics), limit_(limit) {}

  /// Precedes the steps of an advance().
  void start(const State& state);
  /// Follows each step. Throws a RunError if the state has grown, and the growth is numerical.
  void watch(const State& state, double dt, bool is_last);

 private:
  /// The largest size of each entry, which may still be on its way.
  struct Sample {
    Field magnitudes;
    std::int64_t step;
    double time;
  };

  /// An entry's last growth by a set factor.
  struct Rise {
    double size = 0;
    std::int64_t step = 0;
    double time = 0;
    /// The last step at which it was zero.
    std::optional<std::int64_t> birth;
    /// How long it took, and the one before.
    double steps = 0;
    double earlier_steps = 0;
    double duration = 0;
    bool is_suspect = false;
  };

  void note(const Sample& sample);
  void examine(const State& state, bool is_last);
  void blame_the_method(const State& state, double duration);
  void blame_the_scheme(const State& state, int entry);
  bool may_reach_false_state();
  void refuse_false_state(const State& state);

  Dynamics& dynamics_;
  StabilityLimit* limit_;

  std::vector<Rise> rises_;
  std::optional<Sample> pending_;
  /// The longest of the last few steps, since some are cut short to land on a time.
  double dt_ = 0;
  // Steps. They count on through a loop of short advances, which so costs no more than a long one.
  std::int64_t reached_ = -1;
  std::int64_t sampled_ = 0;
  std::int64_t next_examination_ = 0;
  std::int64_t next_search_ = 0;
};

}  // namespace opflow
