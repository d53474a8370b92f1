// The outer eigenvalues come from the power method, which holds three vectors where Arnoldi's would hold
// dozens. All estimates are made entry by entry, so the fields' units do not matter, and in the maximum norm,
// so one small element among millions is seen at once.
#include <opflow/solver/stepping/jacobian.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kDirection = "(direction)";
constexpr const char* kEarlierDirection = "(earlier direction)";
constexpr const char* kGain = "(gain)";
constexpr const char* kSeeds = "(seeds)";
constexpr const char* kSizes = "(sizes)";

/// Sizes are compared between windows of this many products, in which an oscillating mode passes a crest.
constexpr int kWindow = 4;
constexpr int kWindows = 5;

Expr change_of_rates(const Packing& packing, const NamedExprs& rates) {
  const Expr q = StateAccess::packed_input(), v = input(kDirection), rate = packing.apply(rates, q, t());
  if (!Dependence({&rate, 1}, is_input_among({StateAccess::kPacked})).reaches_call())
    return tangent(rate, q, v);
  // A user's kernel or host function has no derivative, so a difference quotient stands in.
  const auto size = [](const Expr& e) { return length(maximum(abs(e))); };
  const Expr shift = std::sqrt(epsilon(packing.dtype())) * where(size(q) > 0, size(q), 1) / size(v);
  return (packing.apply(rates, stored(q + shift * v, "shifted"), t()) - rate) / shift;
}

Routine product_routine(const Packing& packing, const NamedExprs& rates, const Fields& arguments) {
  const Expr change = input(kGain) * change_of_rates(packing, rates);
  // Where the rates have no derivative, as in a vacuum, nothing is learnt.
  const Expr next = where(isfinite(change), change, 0);
  const Field vector = packing.placeholder();
  return {{{"next", next},
           {"sizes", maximum(abs(next))},
           {"sums", sum(stack({next * next, next * input(kDirection), next * input(kEarlierDirection)}))}},
          packing.discretization(),
          merged(arguments, {{StateAccess::kPacked, vector},
                             {kDirection, vector},
                             {kEarlierDirection, vector},
                             {kGain, 1.0},
                             {"t", 0.0}}),
          Routine::Runs::Seldom};
}

/// Between -1 and 1, and unrelated between elements, entries and groups of nodes.
Routine noise_routine(const Packing& packing) {
  std::vector<Expr> entries;
  entries.reserve(packing.size());
  const Expr group = mode_degree() + 1;
  for (int entry = 0; entry < packing.size(); ++entry)
    entries.emplace_back(input(kSeeds) * (group * group + std::numbers::sqrt2 * (entry + 3)) *
                         (7 + entry % 5));
  const Expr phase = stack(std::move(entries));
  const Discretization& dg = packing.discretization();
  return {{{"noise", input(kSizes) * (4 * abs(phase - floor(phase) - 0.5) - 1)}},
          dg,
          {{kSeeds, placeholder(dg, {dg.precision(), Domain::element(), Shape{}})},
           {kSizes, placeholder(dg, packing.factor_type())}},
          Routine::Runs::Seldom};
}

/// From the element's place in its file, so that they are the same on any number of ranks.
Field seeds_of(const Discretization& dg) {
  std::vector<double> seeds(dg.mesh().element_count());
  for (std::int64_t e = 0; e < std::ssize(seeds); ++e) {
    auto bits = static_cast<std::uint64_t>(dg.mesh().original_index(e) + 1);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
    seeds[e] = 1 + static_cast<double>(bits >> 44) * 0x1p-20;
  }
  return dg.field(seeds, Domain::element());
}

}  // namespace

/// The vectors J^k v, each scaled so that it neither overflows nor vanishes.
class Jacobian::PowerIteration {
 public:
  PowerIteration(const Jacobian& jacobian, const State& state, const Field& start,
                 const std::vector<double>& sizes)
      : jacobian_(jacobian), state_(state), earlier_(start), latest_(start), iterates_{{.sizes = sizes}} {}

  /// Stops early if the vector vanishes.
  void multiply(int times) {
    for (; times > 0 && std::isnormal(largest()); --times) {
      const double gain = 1 / largest();
      const Future product =
          jacobian_.product_(merged(StateAccess::arguments(state_, jacobian_.arguments_),
                                    {{kDirection, latest_}, {kEarlierDirection, earlier_}, {kGain, gain}}));
      earlier_ = std::exchange(latest_, product["next"]);
      iterates_.push_back({product["sizes"].values(), product["sums"].values(), gain,
                           iterates_.back().log_scale - std::log(gain)});
    }
  }

  bool has_vanished() const { return !std::isnormal(largest()); }
  const Field& latest() const { return latest_; }
  int entries() const { return static_cast<int>(iterates_.back().sizes.size()); }

  /// The growth in a product between two spans of iterates, which are `apart`.
  double growth(int entry, int first, int span, int apart) const {
    double log_rate = log_size(entry, first + span - 1 + apart) - log_size(entry, first + span - 1);
    log_rate = std::isfinite(log_rate) ? log_rate / apart : overall_log_rate();
    // The crest of a span depends on the growth that is taken out of it, so the two are found in turn.
    for (int round = 0; round < 4 && std::isfinite(log_rate); ++round)
      log_rate += (crest(entry, first + apart, span, log_rate) - crest(entry, first, span, log_rate)) / apart;
    return std::isfinite(log_rate) ? std::exp(log_rate) : 0;
  }

  /// The entries' sizes in the latest window, with growth at `rate` taken out. The largest is 1.
  std::vector<double> balance(double rate) const {
    std::vector<double> sizes(entries());
    const int span = std::min<int>(kWindow, iterates_.size() - 1);
    for (int entry = 0; entry < entries(); ++entry)
      sizes[entry] = crest(entry, iterates_.size() - span, span, std::log(rate));
    const double top = std::ranges::max(sizes);
    for (double& size : sizes) size = std::isfinite(top) ? std::exp(size - top) : 1;
    return sizes;
  }

  /// Fits v₂ = a v₁ + b v₀ to an entry of the latest three iterates, and takes the larger root of that.
  Mode fit(int entry) const {
    const auto at = [&](int back, int part) {
      return iterates_.rbegin()[back].sums[part * entries() + entry];
    };
    const double v00 = at(2, 0), v11 = at(1, 0), v22 = at(0, 0), v01 = at(1, 1), v12 = at(0, 1),
                 v02 = at(0, 2);
    const double independence = 1 - v01 / v00 * (v01 / v11);
    double a = v12 / v11, b = 0;
    if (independence > 1e3 * epsilon(jacobian_.packing_.dtype())) {
      a = (v12 - v02 * (v01 / v00)) / (v11 * independence);
      b = (v02 - v12 * (v01 / v11)) / (v00 * independence);
    }
    const double gain = iterates_.back().gain, half = a / gain / 2;
    const std::complex<double> root =
        std::sqrt(std::complex(half * half + b / gain / iterates_.rbegin()[1].gain));
    return {half + (half < 0 ? -root : root), latest_, iterates_.back().sizes, entry,
            v22 - a * v12 - b * v02 < 1e-4 * v22};
  }

  double overall_log_rate() const {
    return (iterates_.back().log_scale + std::log(largest())) / static_cast<double>(iterates_.size() - 1);
  }

 private:
  struct Iterate {
    std::vector<double> sizes;
    /// For each entry in turn: the products with itself, and with the two before it.
    std::vector<double> sums;
    double gain = 1;
    /// Of J^k v over this vector.
    double log_scale = 0;
  };

  double largest() const { return std::ranges::max(iterates_.back().sizes); }
  double log_size(int entry, int k) const {
    return std::log(iterates_[k].sizes[entry]) + iterates_[k].log_scale;
  }
  double crest(int entry, int first, int span, double log_rate) const {
    double top = -HUGE_VAL;
    for (int k = first; k < first + span; ++k) top = std::max(top, log_size(entry, k) - k * log_rate);
    return top;
  }

  const Jacobian& jacobian_;
  const State& state_;
  Field earlier_;
  Field latest_;
  std::vector<Iterate> iterates_;
};

Jacobian::Jacobian(const Packing& packing, const NamedExprs& rates, const Fields& arguments)
    : packing_(packing),
      arguments_(arguments),
      product_(product_routine(packing, rates, arguments)),
      noise_(noise_routine(packing)) {}

bool Jacobian::is_zero() const { return !product_.reads(kDirection); }
bool Jacobian::depends_on_state() const { return product_.reads(StateAccess::kPacked); }
bool Jacobian::depends_on_time() const { return product_.reads("t"); }

Field Jacobian::noise(const std::vector<double>& sizes) const {
  // A product always follows. Its build launches a kernel, which Oclgrind cannot do beside a running one.
  product_.build();
  if (!seeds_) seeds_ = seeds_of(packing_.discretization());
  return noise_({{kSeeds, *seeds_}, {kSizes, packing_.factor(sizes)}})["noise"];
}

std::vector<double> Jacobian::response(const State& state, const std::vector<double>& sizes) const {
  if (is_zero()) return std::vector<double>(sizes.size());
  const Field direction = noise(sizes);
  return product_(merged(StateAccess::arguments(state, arguments_),
                         {{kDirection, direction}, {kEarlierDirection, direction}}))["sizes"]
      .values();
}

Mode Jacobian::fastest_mode(const State& state, double slow,
                            const std::function<double(std::complex<double>)>& weight) const {
  std::vector<double> sizes(packing_.size(), 1.0);
  if (is_zero()) return {.sizes = sizes};
  {  // A first window finds the proportions of the entries, which their units make anything.
    PowerIteration first(*this, state, noise(sizes), sizes);
    first.multiply(kWindow);
    if (first.has_vanished()) return {.sizes = sizes};
    double rough = 0;
    bool may_grow = false;
    for (int entry = 0; entry < first.entries(); ++entry) {
      rough = std::max(rough, first.growth(entry, 2, 1, 2));
      const std::complex<double> rate = first.fit(entry).rate;
      may_grow = may_grow || rate.real() > std::abs(rate.imag()) / 2;
    }
    sizes = first.balance(rough > 0 ? rough : std::exp(first.overall_log_rate()));
    if (2 * rough < slow && !may_grow) return {.rate = -2 * rough, .sizes = sizes};
  }

  PowerIteration iteration(*this, state, noise(sizes), sizes);
  iteration.multiply(kWindows * kWindow);
  if (iteration.has_vanished()) return {.sizes = sizes};
  // Early growth counts too. A flow through open sides has small eigenvalues, since it carries perturbations
  // out of the mesh, but on their way they grow as they would on a periodic one.
  Mode fastest{.sizes = sizes};
  double record = 0;
  for (int entry = 0; entry < iteration.entries(); ++entry) {
    Mode mode = iteration.fit(entry);
    double size = 0;
    for (int window = 0; window + 2 < kWindows; ++window)
      size = std::max(size, iteration.growth(entry, 1 + window * kWindow, kWindow, 2 * kWindow));
    const double fitted = std::abs(mode.rate);
    if (mode.is_isolated && size < 1.2 * fitted) size = fitted;
    mode.rate = std::isnormal(fitted) ? mode.rate * (size / fitted) : std::complex(0.0, size);
    if (const double pace = size > 0 && weight ? size * weight(mode.rate) : size; pace > 1.01 * record) {
      record = pace;
      fastest = std::move(mode);
    }
  }
  fastest.sizes = iteration.balance(std::abs(fastest.rate));
  return fastest;
}

Mode Jacobian::own_mode(const State& state, const std::vector<double>& magnitudes, int entry) const {
  PowerIteration iteration(*this, state, StateAccess::packed(state), magnitudes);
  if (!is_zero()) iteration.multiply(3);
  if (is_zero() || iteration.has_vanished()) return {};
  return iteration.fit(entry);
}

}  // namespace opflow
