#pragma once

#include <opflow/solver/stepping/time_formulas.hpp>

namespace opflow {

/// The formulas of t in an equation: sources, coefficients and boundary data. Bounds over intervals of time
/// tell how fast they change, so no pulse is too brief to be seen.
class TimeSignals {
 public:
  /// Whatever else the formulas read is taken as it is in `state` and `arguments`.
  TimeSignals(const NamedExprs& rates, const State& state, const Fields& arguments);

  bool empty() const { return !reads_time_; }
  bool reads(const std::string& argument) const { return formulas_.arguments.contains(argument); }
  /// Whether t passes through a kernel or host function, of which nothing is known.
  bool is_opaque() const { return is_opaque_; }
  /// Whether a jump in time comes at different times in different places.
  bool has_moving_jump() const { return has_moving_jump_; }

  struct Stretch {
    double length;
    enum class End : std::uint8_t {
      Anywhere,
      BeforeJump,
      /// It only crosses the jump, and is as short as the rounding of the time allows.
      AfterJump,
    } end = End::Anywhere;
  };
  /// The longest step from `time`, up to `most`, whose stages see all that the formulas do in it.
  Stretch visible(double time, double most) const;
  /// The longest step up to `most` in which a method of order 3 follows them closely.
  double resolved(double time, double most) const;
  /// Whether they may have changed noticeably between two times.
  bool change_between(double begin, double end) const;

 private:
  struct Variation {
    /// Of the function that changes most: in radians for a sine, and in e-foldings for an exponential.
    double smooth = 0;
    /// The share of the sample places at which a condition, or the like, switches.
    double switching = 0;
  };
  class Sweep;

  Variation variation(double begin, double end) const;
  bool is_visible(double begin, double end) const;

  bool reads_time_ = false;
  bool is_opaque_ = false;
  bool has_moving_jump_ = false;
  double rounding_;
  TimeFormulas formulas_;
  /// The values that depend on t, operands first.
  std::vector<kernel::Id> timed_;
  /// By id: bounds over all times and places, and the same at each sample place.
  std::vector<kernel::Interval> everywhere_;
  std::vector<std::vector<kernel::Interval>> samples_;
};

}  // namespace opflow
