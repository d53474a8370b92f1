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
  /// The next start() does not continue the last run.
  void forget() { reached_ = -1; }
  /// Follows each step. Throws a RunError if the state has grown, and the growth is numerical.
  void watch(const State& state, double dt, bool is_last);

 private:
  /// Its values may still be on their way.
  struct Sample {
    Field extremes;
    std::int64_t step;
  };

  /// The last growth of a size by a set factor.
  struct Rise {
    double size = 0;
    std::int64_t step = 0;
    /// The last step at which it was zero.
    std::optional<std::int64_t> birth;
    /// How long it took, and the one before.
    double steps = 0;
    double earlier_steps = 0;

    bool is_suspect = false;
  };

  void note(const Sample& sample);
  void examine(const State& state, bool is_last);
  /// The largest size of each entry, and then its span, in which an offset hides no growth.
  std::vector<double> sizes_of(const Field& extremes) const;

  Dynamics& dynamics_;
  StabilityLimit* limit_;

  bool seeks_false_state_ = false;
  // As in sizes_of().
  std::vector<Rise> rises_;
  std::vector<double> peaks_;
  std::optional<Sample> pending_;
  /// The longest of the last few steps, since some are cut short to land on a time.
  double dt_ = 0;
  double started_ = 0;
  // Steps. They count on through a loop of short advances, which so costs no more than a long one.
  std::int64_t reached_ = -1;
  std::int64_t sampled_ = 0;
  std::int64_t next_examination_ = 0;
  std::int64_t next_search_ = 0;
};

}  // namespace opflow
