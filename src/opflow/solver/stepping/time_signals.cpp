// Sums and products cannot make a short feature; only a function such as exp, sin or a comparison can, by the
// speed of its argument. So the width of each such argument over a step is watched, at places that sample the
// mesh. That does not depend on amplitudes, and a small pulse on a large background is seen as well as any.
#include <opflow/solver/stepping/time_signals.hpp>

#include <numbers>
#include <ranges>

#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/stepping/time_formulas.hpp>

namespace opflow {
namespace {

using kernel::Id;
using Bounds = kernel::Interval;
using kernel::Kind;

constexpr int kSamplePlaces = 64;
/// In a step that varies less, nothing fits between the stages.
constexpr double kVisible = 2;
/// Resolved steps vary less than this, in so many together. A single one could straddle the crest of a pulse.
constexpr double kResolved = 0.6;
constexpr int kResolvedSteps = 4;
/// A switch at a larger share of the places at once is a jump to land on. Otherwise a front passes them.
constexpr double kSimultaneous = 0.16;
constexpr double kResolvedFront = 0.05;
/// Far below its peak, a function need not be followed: its variation counts with this root of its level.
constexpr double kLevelRoot = 6;
constexpr double kWidestExponent = 1e3;

/// Places that fill the range of each input evenly, and are unrelated between inputs. The first two are the
/// ends.
double sample_of(Bounds range, int place, int input) {
  const int stride = 1 + 2 * (input * 7 % 15);  // It has no factor in common with the 62 inner places.
  const int rank =
      place < 2 ? place * (kSamplePlaces - 1) : 1 + ((place - 2) * stride + 7 * input) % (kSamplePlaces - 2);
  return std::lerp(range.lower, range.upper, rank / (kSamplePlaces - 1.0));
}

Bounds bounds_of(const kernel::Value& value, const std::vector<Bounds>& known) {
  const auto operand = [&](std::size_t i) {
    return i < value.operands.size() ? known[value.operands[i]] : Bounds{};
  };
  const Bounds a = operand(0);
  if (value.kind == Kind::Apply) return kernel::bounds(value.function, a, operand(1), operand(2));
  if (value.dtype == DType::Bool) return kernel::bounds(Function::NotEqual, a, {});
  return is_real(value.dtype) ? a : Bounds{std::trunc(a.lower), std::trunc(a.upper)};
}

bool is_jump(const kernel::Value& value) {
  if (value.kind == Kind::Convert) return !is_real(value.dtype);
  return value.kind == Kind::Apply &&
         (is_predicate(value.function) || value.is(Function::Sign) || value.is(Function::Floor) ||
          value.is(Function::Ceil) || value.is(Function::FloorDivide) || value.is(Function::Modulo));
}

}  // namespace

/// The formulas at one place, over one interval of time.
class TimeSignals::Sweep {
 public:
  Sweep(const TimeSignals& signals, const std::vector<Bounds>& ever, Bounds times)
      : graph_(signals.graph_), ever_(ever), now_(ever), level_(ever.size(), 1), weight_(ever.size()) {
    for (std::size_t id = 0; id < now_.size(); ++id)
      if (now_[id].largest_magnitude() == 0) level_[id] = 0;
    for (const Id id : signals.timed_) {
      now_[id] = graph_[id].kind == Kind::Part ? times : bounds_of(graph_[id], now_);
      level_[id] = now_[id].largest_magnitude() == 0 ? 0 : level_of(graph_[id]);
    }
    for (const Id root : signals.roots_) weight_[root] = 1;
    for (const Id id : std::views::reverse(signals.timed_)) weigh_operands(id);
  }

  double smooth_variation(Id id) const {
    if (graph_[id].kind != Kind::Apply || weight_[id] == 0) return 0;
    return std::min(variation_of(graph_[id]), kWidestExponent) *
           std::pow(weight_[id] * own_level(graph_[id]), 1 / kLevelRoot);
  }

  /// Whether a jump, a kink or a pole may lie within the interval.
  bool switches(Id id) const {
    const kernel::Value& value = graph_[id];
    if (weight_[id] < std::numeric_limits<double>::epsilon() || value.kind == Kind::Part) return false;
    const Bounds a = now_[value.operands.front()], b = now_[value.operands.back()];
    if (value.is(Function::Modulo)) return !kernel::bounds(Function::FloorDivide, a, b).is_point();
    if (value.is(Function::Abs)) return a.straddles_zero();
    if (value.is(Function::Min) || value.is(Function::Max))
      return kernel::bounds(Function::Subtract, a, b).straddles_zero();
    if (value.is(Function::Divide)) return !b.is_point() && b.least_magnitude() == 0;
    return is_jump(value) && !now_[id].is_point();
  }

 private:
  /// For a value that is an exponential, or a power: its logarithm.
  static std::optional<Bounds> exponent_of(const kernel::Value& value, const std::vector<Bounds>& known) {
    if (value.is(Function::Exp) || value.is(Function::Expm1)) return known[value.operands[0]];
    if (!value.is(Function::Power)) return std::nullopt;
    const Bounds power = known[value.operands[1]];
    if (power.is_point() && power.lower >= 0 && power.lower <= 4) return std::nullopt;
    const Bounds base = kernel::bounds(Function::Abs, known[value.operands[0]]);
    return kernel::bounds(Function::Multiply, power, kernel::bounds(Function::Log, base));
  }

  double variation_of(const kernel::Value& value) const {
    using enum Function;
    if (const auto exponent = exponent_of(value, now_)) return exponent->width();
    const Bounds a = now_[value.operands.front()], b = now_[value.operands.back()];
    switch (value.function) {
      case Sin:
      case Cos:
      case Tan:
      case Sinh:
      case Cosh:
      case Tanh:
      case Erf:
      case Erfc: return a.width();
      case Atan:
      case Asinh: return a.width() / (1 + a.least_magnitude());
      case Atan2: return (a.width() + b.width()) / std::hypot(a.least_magnitude(), b.least_magnitude());
      case Divide: return b.least_magnitude() > 0 ? b.width() / b.least_magnitude() : 0;
      default: return 0;
    }
  }

  /// How much the function itself does now, beside the most that it ever does.
  double own_level(const kernel::Value& value) const {
    if (const auto exponent = exponent_of(value, now_))
      return std::fmin(1, std::exp(exponent->upper - std::fmin(0, exponent_of(value, ever_)->upper)));
    const double distance = value.operands.empty() ? 0 : now_[value.operands[0]].least_magnitude();
    if (value.is(Function::Tanh) || value.is(Function::Cosh)) return std::exp(-distance);
    return value.is(Function::Erf) || value.is(Function::Erfc) ? std::exp(-distance * distance) : 1;
  }

  /// The same for its value, so that a wave under an envelope rests with the envelope.
  double level_of(const kernel::Value& value) const {
    if (value.kind != Kind::Apply) return 1;
    const double a = level_[value.operands.front()], b = level_[value.operands.back()];
    switch (value.function) {
      case Function::Exp: return own_level(value);
      case Function::Multiply: return a * b;
      case Function::Negate:
      case Function::Divide: return a;
      default: return 1;
    }
  }

  /// A weight tells how much a value matters to the formulas now.
  void weigh_operands(Id id) {
    const kernel::Value& value = graph_[id];
    for (std::size_t i = 0; i < value.operands.size(); ++i) {
      double share = value.is(Function::Multiply) ? level_[value.operands[1 - i]] : 1;
      if (const Bounds condition = now_[value.operands[0]]; value.is(Function::Where) && i > 0)
        share = i == 1 ? condition.upper : 1 - condition.lower;
      if (value.is(Function::Exp)) share = level_[id];
      weight_[value.operands[i]] = std::max(weight_[value.operands[i]], weight_[id] * share);
    }
  }

  const kernel::Graph& graph_;
  const std::vector<Bounds>& ever_;
  // By id.
  std::vector<Bounds> now_;
  std::vector<double> level_;
  std::vector<double> weight_;
};

TimeSignals::TimeSignals(const NamedExprs& rates, const State& state, const Fields& arguments)
    : rounding_(std::max(1e-14, 2 * epsilon(state.discretization().precision()))) {
  const auto has_time = [](std::span<const Expr> roots) {
    return std::ranges::binary_search(input_names(roots), "t");
  };
  reads_time_ = has_time(values_of(rates));
  if (!reads_time_) return;
  is_opaque_ = std::ranges::any_of(postorder(values_of(rates)), [&](const Expr& e) {
    return (e.op() == Op::Call || e.op() == Op::HostCall) && has_time({&e, 1});
  });

  TimeFormulas formulas = time_formulas(rates, state, arguments);
  graph_ = std::move(formulas.graph);
  roots_ = std::move(formulas.roots);
  arguments_ = std::move(formulas.arguments);
  const auto is_uniform = [](const auto& named) {
    return std::ranges::all_of(named.second, &Bounds::is_point);
  };
  samples_.resize(std::ranges::all_of(formulas.ranges, is_uniform) ? 1 : kSamplePlaces,
                  std::vector<Bounds>(graph_.size()));
  std::vector<bool> is_timed(graph_.size()), is_placed(graph_.size());
  int inputs = 0;
  for (const Id id : graph_.cone(roots_)) {
    const kernel::Value& value = graph_[id];
    if (value.kind == Kind::Array) continue;
    // An input whose range was not measured only scales the formulas.
    Bounds range{1, 1};
    if (value.kind == Kind::Constant)
      range.lower = range.upper = kernel::to_double(value.constant, value.dtype);
    if (value.kind == Kind::Part) {
      const std::string& name = graph_.definition(value.operands[0]).name;
      if (formulas.ranges.contains(name)) range = formulas.ranges.at(name).at(value.index);
      is_timed[id] = name == "t";
      is_placed[id] = !range.is_point();
    }
    for (const Id operand : value.operands) {
      is_timed[id] = is_timed[id] || is_timed[operand];
      is_placed[id] = is_placed[id] || is_placed[operand];
    }
    for (int place = 0; place < std::ssize(samples_); ++place) {
      const double sample = sample_of(range, place, inputs);
      samples_[place][id] = value.is_pointwise() ? bounds_of(value, samples_[place])
                            : is_timed[id]       ? Bounds{-HUGE_VAL, HUGE_VAL}
                                                 : Bounds{sample, sample};
    }
    if (!range.is_point()) ++inputs;
    if (is_timed[id]) timed_.push_back(id);
    has_moving_jump_ = has_moving_jump_ || (is_timed[id] && is_placed[id] && is_jump(value));
  }
}

TimeSignals::Variation TimeSignals::variation(double begin, double end) const {
  Variation found;
  std::vector<int> switching(timed_.size());
  for (const std::vector<Bounds>& place : samples_) {
    const Sweep sweep(*this, place, {begin, end});
    for (std::size_t i = 0; i < timed_.size(); ++i) {
      found.smooth = std::fmax(found.smooth, sweep.smooth_variation(timed_[i]));
      if (sweep.switches(timed_[i]))
        found.switching = std::max(found.switching, ++switching[i] / static_cast<double>(samples_.size()));
    }
  }
  return found;
}

bool TimeSignals::is_visible(double begin, double end) const {
  const auto [smooth, switching] = variation(begin, end);
  if (smooth > kVisible || switching > kSimultaneous) return false;
  // A fast front must not hide at one end of a long step.
  const double dt = end - begin;
  return switching == 0 || variation(begin - dt, end + dt).switching <= 3 * kSimultaneous;
}

TimeSignals::Stretch TimeSignals::visible(double time, double most) const {
  if (timed_.empty()) return {most};
  const auto blur_at = [&](double when) { return rounding_ * std::max(std::abs(when), 1e-6 * most); };
  // Stages at the end of a step must not see what comes after it.
  if (is_visible(time, time + most + blur_at(time + most))) return {most};

  const double blur = blur_at(time);
  if (!is_visible(time, time + 3 * blur)) {
    for (double length = 4 * blur; length < most; length *= 4)
      if (is_visible(time + length - blur, time + length + 3 * blur))
        return {length, Stretch::End::AfterJump};
    return {most};  // The bounds are too wide to tell anything.
  }
  double safe = 3 * blur, unsafe = most + blur_at(time + most);
  while (unsafe - safe > blur_at(time + safe) / 2) {
    const double middle = unsafe > 4 * safe ? std::sqrt(safe) * std::sqrt(unsafe) : (safe + unsafe) / 2;
    (is_visible(time, time + middle) ? safe : unsafe) = middle;
    if (unsafe < 1.1 * safe && variation(time, time + unsafe).smooth > kVisible)
      return {std::min(safe, most)};
  }
  return {std::min(safe - blur_at(time + safe), most), Stretch::End::BeforeJump};
}

double TimeSignals::resolved(double time, double most) const {
  if (is_opaque_) return 0;
  const auto is_resolved = [&](double dt) {
    const auto [smooth, switching] = variation(time, time + kResolvedSteps * dt);
    return smooth <= kResolved && (switching <= kResolvedFront || switching > kSimultaneous);
  };
  double dt = most;
  for (int tries = 0; !is_resolved(dt); ++tries, dt /= std::numbers::sqrt2)
    if (tries == 16) return 0;
  return dt;
}

bool TimeSignals::change_between(double begin, double end) const {
  const auto [smooth, switching] = variation(begin, end);
  return smooth > kResolved || switching > kSimultaneous;
}

}  // namespace opflow
