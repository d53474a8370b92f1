// Sums and products cannot make a short feature; only a function such as exp, sin or a comparison can, by the
// speed of its argument. So the width of each such argument over a step is watched, at places that sample the
// mesh. That does not depend on amplitudes, and a small pulse on a large background is seen as well as any.
#include <opflow/solver/stepping/time_signals.hpp>

#include <numbers>
#include <ranges>

#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/packing.hpp>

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
constexpr double kUnnoticed = 1e-3;
/// Of an input that was not measured, since it only scales the formulas.
constexpr Bounds kAnyValue{-1e100, 1e100};

/// Places that fill the range of each input evenly, and are unrelated between inputs. The first two are the
/// ends.
double sample_of(Bounds range, int place, int input) {
  const int stride = 1 + 2 * (input * 7 % 15);  // It has no factor in common with the 62 inner places.
  const int rank =
      place < 2 ? place * (kSamplePlaces - 1) : 1 + ((place - 2) * stride + 7 * input) % (kSamplePlaces - 2);
  return std::lerp(range.lower, range.upper, rank / (kSamplePlaces - 1.0));
}

}  // namespace

/// The formulas over one interval of time, at one place or at all.
class TimeSignals::Sweep {
 public:
  Sweep(const TimeSignals& signals, const std::vector<Bounds>& ever, Bounds times)
      : signals_(signals), graph_(signals.formulas_.graph), ever_(ever), now_(ever) {
    for (const Id id : signals.timed_)
      now_[id] = graph_[id].kind == Kind::Part ? times : kernel::bounds(graph_[id], now_);
  }

  /// By id: how much a value matters to the formulas now. A wave under an envelope rests with the envelope,
  /// and so does a branch that is not taken.
  std::vector<double> weights() const {
    std::vector<double> levels(now_.size()), weights(now_.size());
    for (std::size_t id = 0; id < now_.size(); ++id) levels[id] = now_[id].largest_magnitude() == 0 ? 0 : 1;
    for (const Id id : signals_.timed_) levels[id] *= level_of(graph_[id], levels);
    for (const Id root : signals_.formulas_.roots) weights[root] = 1;
    for (const Id id : std::views::reverse(signals_.timed_))
      for (std::size_t i = 0; i < graph_[id].operands.size(); ++i) {
        double& weight = weights[graph_[id].operands[i]];
        weight = std::max(weight, weights[id] * share_of(graph_[id], i, levels));
      }
    return weights;
  }

  double smooth_variation(Id id, double weight) const {
    const double variation = graph_[id].kind == Kind::Apply ? variation_of(graph_[id]) : 0;
    if (variation == 0 || (graph_[id].is(Function::Divide) && switches(id))) return 0;
    return std::min(variation, kWidestExponent) * std::pow(weight * own_level(graph_[id]), 1 / kLevelRoot);
  }

  /// Of the table that changes most.
  double table_variation() const {
    double most = 0;
    for (const auto& [argument, table] : signals_.formulas_.tables)
      most = std::fmax(most, table->variation(now_[argument]));
    return most;
  }

  /// Whether a jump, a kink or a pole may lie within the interval.
  bool switches(Id id) const {
    const kernel::Value& value = graph_[id];
    if (value.kind == Kind::Part) return false;
    const Bounds a = now_[value.operands.front()], b = now_[value.operands.back()];
    if (value.is(Function::Modulo)) return !kernel::bounds(Function::FloorDivide, a, b).is_point();
    if (value.is(Function::Abs)) return a.straddles_zero();
    if (value.is(Function::Min) || value.is(Function::Max))
      return kernel::bounds(Function::Subtract, a, b).straddles_zero();
    if (value.is(Function::Divide)) return !b.is_point() && b.least_magnitude() == 0;
    return kernel::takes_steps(value) && !now_[id].is_point();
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
      case Divide: return b.is_point() ? 0 : b.width() / b.least_magnitude();
      default: return 0;
    }
  }

  /// How much the function itself does now, beside the most that it ever does.
  double own_level(const kernel::Value& value) const {
    if (const auto exponent = exponent_of(value, now_))
      return std::fmin(1, std::exp(exponent->upper - std::fmin(0, exponent_of(value, ever_)->upper)));
    if (value.is(Function::Divide)) {
      const double least = ever_[value.operands[1]].least_magnitude();
      return least > 0 ? least / now_[value.operands[1]].least_magnitude() : 1;
    }
    const double distance = now_[value.operands[0]].least_magnitude();
    if (value.is(Function::Tanh) || value.is(Function::Cosh)) return std::exp(-distance);
    return value.is(Function::Erf) || value.is(Function::Erfc) ? std::exp(-distance * distance) : 1;
  }

  /// The same for its value.
  double level_of(const kernel::Value& value, const std::vector<double>& levels) const {
    if (value.kind != Kind::Apply) return 1;
    const double a = levels[value.operands.front()], b = levels[value.operands.back()];
    switch (value.function) {
      case Function::Exp: return own_level(value);
      case Function::Multiply: return a * b;
      case Function::Negate:
      case Function::Divide: return a;
      default: return 1;
    }
  }

  /// How much of a value's weight passes to an operand.
  double share_of(const kernel::Value& value, std::size_t i, const std::vector<double>& levels) const {
    if (value.is(Function::Multiply)) return levels[value.operands[1 - i]];
    if (value.is(Function::Exp) || (value.is(Function::Divide) && i == 1)) return own_level(value);
    if (!value.is(Function::Where) || i == 0) return 1;
    const Bounds condition = now_[value.operands[0]];
    return i == 1 ? condition.upper : 1 - condition.lower;
  }

  const TimeSignals& signals_;
  const kernel::Graph& graph_;
  // By id.
  const std::vector<Bounds>& ever_;
  std::vector<Bounds> now_;
};

TimeSignals::TimeSignals(const NamedExprs& rates, const State& state, const Fields& arguments)
    : rounding_(std::max(1e-14, 2 * epsilon(state.discretization().precision()))) {
  const std::vector<Expr> roots = values_of(rates);
  const Dependence on_time(roots, is_input_among({"t"}));
  reads_time_ = std::ranges::any_of(roots, [&](const Expr& e) { return on_time.mentions(e); });
  if (!reads_time_) return;
  is_opaque_ = std::ranges::any_of(postorder(roots), [&](const Expr& e) {
    return is_call(e.op()) && !LookupTable::called_by(e) && on_time.mentions(e);
  });

  formulas_ = time_formulas(rates, state, arguments);
  const kernel::Graph& graph = formulas_.graph;
  const auto is_uniform = [](const auto& named) {
    return std::ranges::all_of(named.second, &Bounds::is_point);
  };
  samples_.resize(std::ranges::all_of(formulas_.ranges, is_uniform) ? 1 : kSamplePlaces,
                  std::vector<Bounds>(graph.size()));
  everywhere_.resize(graph.size());
  std::vector<bool> is_timed(graph.size()), is_placed(graph.size());
  int inputs = 0;
  for (const Id id : graph.cone(formulas_.roots)) {
    const kernel::Value& value = graph[id];
    if (value.kind == Kind::Array) continue;
    const std::string name = value.kind == Kind::Part ? graph.definition(value.operands[0]).name : "";
    const bool is_measured = formulas_.ranges.contains(name);
    everywhere_[id] = is_measured                ? formulas_.ranges.at(name).at(value.index)
                      : name == "t"              ? Bounds{-HUGE_VAL, HUGE_VAL}
                      : value.kind == Kind::Part ? kAnyValue
                                                 : kernel::bounds(value, everywhere_);
    for (int place = 0; place < std::ssize(samples_); ++place) {
      const double sample = is_measured ? sample_of(everywhere_[id], place, inputs) : 0;
      samples_[place][id] = is_measured            ? Bounds{sample, sample}
                            : value.is_pointwise() ? kernel::bounds(value, samples_[place])
                                                   : everywhere_[id];
    }
    const auto in_operands = [&](const std::vector<bool>& flags) {
      return std::ranges::any_of(value.operands, [&](Id operand) { return flags[operand]; });
    };
    is_timed[id] = name == "t" || in_operands(is_timed);
    is_placed[id] = is_measured ? !everywhere_[id].is_point() : in_operands(is_placed);
    if (is_measured && is_placed[id]) ++inputs;
    if (is_timed[id]) timed_.push_back(id);
    has_moving_jump_ = has_moving_jump_ || (is_timed[id] && is_placed[id] && kernel::takes_steps(value));
  }
}

TimeSignals::Variation TimeSignals::variation(double begin, double end) const {
  Variation found;
  if (timed_.empty()) return found;
  // The samples may all miss the small region in which a formula acts, so the weights hold for all places.
  const Sweep whole(*this, everywhere_, {begin, end});
  const std::vector<double> weights = whole.weights();
  std::vector<std::pair<Id, int>> active;
  for (const Id id : timed_)
    if (whole.smooth_variation(id, weights[id]) > kUnnoticed ||
        (weights[id] > rounding_ * rounding_ && whole.switches(id)))
      active.emplace_back(id, 0);
  if (active.empty() && whole.table_variation() <= kUnnoticed) return found;
  for (const std::vector<Bounds>& place : samples_) {
    const Sweep sweep(*this, place, {begin, end});
    found.smooth = std::fmax(found.smooth, sweep.table_variation());
    for (auto& [id, switching] : active) {
      found.smooth = std::fmax(found.smooth, sweep.smooth_variation(id, weights[id]));
      if (weights[id] > rounding_ * rounding_ && sweep.switches(id))
        found.switching = std::max(found.switching, ++switching / static_cast<double>(samples_.size()));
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
