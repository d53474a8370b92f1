// The eigenvalues nearest to a shift are the largest of the inverse of the Jacobian less that shift.
#include <opflow/solver/eigen/eigenmodes.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/eigen/dominant_pairs.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kRealShift = "(real shift)";
constexpr const char* kImaginaryShift = "(imaginary shift)";
constexpr const char* kEigenPlace = "finding eigenvalues";

/// Such an equation has eigenvalues of its own. As one for real and imaginary parts, it would have their
/// conjugates too.
bool is_linear_over_complex(const NamedExprs& rates, const State& state) {
  return state.complex_fields().size() == state.fields().size() &&
         is_linear_in(rates, Packing(state).names());
}

LinearSystem shifted_jacobian(const NamedExprs& rates, const State& state, std::complex<double> shift,
                              const Fields& arguments) {
  const bool keeps_complex = is_linear_over_complex(rates, state);
  const Packing packing = keeps_complex
                              ? Packing(state.discretization(), state.fields(), Domain::volume(), true)
                              : Packing(state);
  const auto jacobian = jacobian_of(rates, packing, packing);
  const bool is_complex = keeps_complex || shift.imag() != 0;
  const auto linear = [=](const Expr& v) {
    if (!is_complex) return jacobian(v) - input(kRealShift) * v;
    const Expr image = keeps_complex ? jacobian(v)
                                     : complex(jacobian(stored(real(v), "real part")),
                                               jacobian(stored(imag(v), "imaginary part")));
    return image - complex(input(kRealShift), input(kImaginaryShift)) * v;
  };
  const Field& point = StateAccess::packed(state);
  return {{state.discretization(), packing.fields(), Domain::volume(), is_complex},
          linear,
          linear,
          merged(arguments, {{LinearSystem::kPoint, point},
                             {LinearSystem::kFrozenPoint, point},
                             {"t", state.time()},
                             {kRealShift, shift.real()},
                             {kImaginaryShift, shift.imag()}}),
          Routine::Runs::Seldom};
}

/// Osborne's balancing: units in which each entry drives the others as much as they drive it.
PerEntry balanced_units(const std::vector<PerEntry>& couplings) {
  PerEntry units(couplings.size(), 1);
  for (int round = 0; round < 10; ++round)
    for (std::size_t i = 0; i < units.size(); ++i) {
      double driven = 0, driving = 0;
      for (std::size_t j = 0; j < units.size(); ++j) {
        if (j == i) continue;
        driven += couplings[i][j] * units[j];
        driving += couplings[j][i] / units[j];
      }
      if (driven > 0 && driving > 0) units[i] = std::sqrt(driven / driving);
    }
  return units;
}

bool are_nearly_parallel(const std::vector<Eigenpair>& pairs) {
  for (std::size_t k = 0; k < pairs.size(); ++k)
    for (const Eigenpair& other :
         std::span(pairs).subspan(k + 1).first(std::min<std::size_t>(pairs.size() - k - 1, 8))) {
      std::complex<double> cosine = 0;
      for (std::size_t i = 0; i < other.vector.size(); ++i)
        cosine += std::conj(other.vector[i]) * pairs[k].vector[i];
      if (std::abs(cosine) > 0.95) return true;
    }
  return false;
}

/// Every rank has all of each vector, in balanced units, and does the same with it.
class ShiftedInverse {
 public:
  ShiftedInverse(const NamedExprs& rates, const State& state, std::complex<double> near,
                 const Fields& arguments)
      : state_(state),
        ranks_(state.discretization().mesh().communicator()),
        keeps_complex_(is_linear_over_complex(rates, state)),
        near_(near),
        shift_(near),
        kit_(shifted_jacobian(rates, state, near, arguments), {}, KrylovKit::Kind::General),
        units_(balanced_units(unshifted_survey().couplings())),
        norm_(kit_.survey().norm()) {
    kit_.preconditioning().expect_many_solves();
    const std::vector<std::int64_t> nodes = ranks_.all_gather(state.discretization().node_count());
    first_ =
        std::accumulate(nodes.begin(), nodes.begin() + ranks_.rank(), std::int64_t{0}) * std::ssize(units_);
    own_ = nodes[ranks_.rank()] * std::ssize(units_);
    if (!std::ranges::all_of(kit_.survey().couplings(), [](const PerEntry& row) {
          return std::isfinite(std::reduce(row.begin(), row.end()));
        }))
      throw RunError(kEigenPlace, "the derivative of the rates has a NaN or an infinity",
                     "give initial values at which the equation is smooth; they are 0 by default");
    const double reach = (is_single() ? 3 : 1e3) * norm_;
    if (std::abs(near) > reach && reach > 0 && kit_.space().depth() > 0)
      throw InputError(kEigenPlace,
                       "near lies so far beyond all eigenvalues that they cannot be told apart from there",
                       "for the rightmost ones, give a number a little above their real parts");
  }

  Spectrum nearest(int count) {
    const std::vector<Eigenpair> pairs = search(count);
    Spectrum found;
    for (const Eigenpair& pair : std::span(pairs).first(count)) found.modes.push_back(mode_of(pair));
    if (are_nearly_parallel(pairs)) require_repeatable(found.modes);
    found.report = report_;
    return found;
  }

 private:
  bool is_single() const { return state_.discretization().precision() == DType::Float32; }
  double accuracy() const { return is_single() ? 1e-5 : 1e-10; }
  Fields given() const { return {{kRealShift, shift_.real()}}; }

  Survey& unshifted_survey() {
    kit_.survey().reset({{kRealShift, 0.0}, {kImaginaryShift, 0.0}});
    return kit_.survey();
  }

  std::vector<Eigenpair> search(int count) {
    constexpr int kMostMoves = 2;
    const HostOperator inverse{state_.discretization().total_node_count() * std::ssize(units_),
                               is_complex(kit_.space().packing.dtype()),
                               [this](std::vector<double> values) { return solve(std::move(values)); },
                               accuracy()};
    for (int moves = 0;; ++moves) try {
        kit_.preconditioning().choose(0);
        kit_.precondition(given());
        return dominant_pairs(inverse, count, [&](auto mu) { return std::abs(shift_ + 1.0 / mu - near_); });
      } catch (const NoConvergence&) {
        if (moves == kMostMoves) throw;
        // The shift is an eigenvalue, or nearly so.
        shift_ += std::sqrt(epsilon(state_.discretization().precision())) * std::pow(100, moves) *
                  (norm_ > 0 ? norm_ : 1);
      }
  }

  /// Eigenvalues that are rounding's own change with the shift.
  void require_repeatable(const std::vector<Eigenmode>& modes) {
    const double reach = std::abs(modes.back().value - shift_);
    shift_ += 0.01 * reach;
    const std::vector<Eigenpair> again = search(static_cast<int>(modes.size()));
    for (const Eigenmode& mode : modes)
      if (std::ranges::none_of(again, [&](const Eigenpair& pair) {
            return std::abs(shift_ + 1.0 / pair.value - mode.value) < std::cbrt(accuracy()) * reach;
          }))
        throw RunError(
            kEigenPlace,
            fmt::format("the eigenvalue near [{:.3g}, {:.3g}] is so sensitive that rounding decides it",
                        mode.value.real(), mode.value.imag()),
            "the modes are nearly parallel, as where a flow far outweighs diffusion; such eigenvalues "
            "say little, so step a disturbance in time instead");
  }

  std::vector<double> solve(std::vector<double> whole) {
    const Packing& packing = kit_.space().packing;
    const int parts = parts_of(packing.dtype());
    for (std::size_t i = 0; i < whole.size(); ++i) whole[i] *= units_[i / parts % units_.size()];
    const Field rhs =
        state_.discretization().field(std::span(whole).subspan(first_ * parts, own_ * parts), packing.type());
    const Refined solved = refine(kit_, rhs, {}, given(), kEigenPlace, Persistence::Modest);
    report_ = continued(std::move(report_), solved.report);
    whole = all_gather_joined(ranks_, solved.solution.values());
    for (std::size_t i = 0; i < whole.size(); ++i) whole[i] /= units_[i / parts % units_.size()];
    return whole;
  }

  /// With a real shift, an imaginary part below the accuracy is none.
  Eigenmode mode_of(Eigenpair pair) const {
    const bool is_real = !keeps_complex_ && shift_.imag() == 0 &&
                         std::abs(pair.value.imag()) < 100 * accuracy() * std::abs(pair.value);
    for (std::size_t i = 0; i < pair.vector.size(); ++i) pair.vector[i] *= units_[i % units_.size()];
    const std::complex<double> peak =
        std::ranges::max(pair.vector, {}, [](auto value) { return std::norm(value); });
    std::vector<double> real, imag;
    for (const std::complex<double>& value : std::span(pair.vector).subspan(first_, own_)) {
      real.push_back((value / peak).real());
      imag.push_back(is_real ? 0 : (value / peak).imag());
      if (!keeps_complex_) continue;
      real.push_back((value / peak).imag());
      imag.push_back(-(value / peak).real());
    }
    return {is_real ? shift_ + 1 / pair.value.real() : shift_ + 1.0 / pair.value, holding(real),
            holding(imag)};
  }

  State holding(const std::vector<double>& values) const {
    State state = state_;
    StateAccess::packed(state) = state.discretization().field(values, Packing(state).type());
    StateAccess::history(state).clear();
    return state;
  }

  const State& state_;
  Communicator ranks_;
  bool keeps_complex_;
  std::complex<double> near_, shift_;
  KrylovKit kit_;
  PerEntry units_;
  double norm_;
  /// This rank's part of a vector.
  std::int64_t first_ = 0, own_ = 0;
  SolveReport report_;
};

void check_options(const EigenOptions& options, const NamedExprs& rates, const State& state) {
  const std::string place = place_or("EigenOptions");
  const std::int64_t unknowns = state.discretization().total_node_count() * Packing(state).size() /
                                (is_linear_over_complex(rates, state) ? 2 : 1);
  const std::int64_t most = std::min<std::int64_t>(EigenOptions::kMaxCount, unknowns);
  if (options.count < 1 || options.count > most)
    throw InputError(place, fmt::format("count is {}", options.count),
                     fmt::format("ask for 1 to {} eigenvalues", most));
  if (!std::isfinite(std::abs(options.near)))
    throw InputError(place, "near is not finite", "give the point that the eigenvalues are to lie near");
  // Arnoldi's vectors, the subspace and the modes.
  const double bytes =
      sizeof(std::complex<double>) * static_cast<double>(unknowns) * (12.0 * options.count + 30);
  state.discretization().mesh().communicator().agree([&] {
    if (bytes > static_cast<double>(host_memory()))
      throw InputError(place,
                       fmt::format("{} eigenvalues need {} on the host", options.count, size_text(bytes)),
                       "ask for fewer at a time, or take a coarser mesh");
  });
}

/// BR1 does not damp every jump, and so has false eigenvalues among the true.
Operator without_spurious_modes(const Operator& rates) {
  if (!rates.law() || rates.law()->viscous_flux.empty() || rates.law()->viscous_scheme != ViscousScheme::Br1)
    return rates;
  ConservationLaw law = *rates.law();
  const auto is_linear = [&](const auto& flux) { return is_linear_in_derivatives(law, flux.second); };
  law.viscous_scheme =
      std::ranges::all_of(law.viscous_flux, is_linear) ? ViscousScheme::InteriorPenalty : ViscousScheme::Ldg;
  return Operator(rates_of(law));
}

}  // namespace

Spectrum eigenmodes(const Operator& rates, const State& state, const EigenOptions& options,
                    const Fields& arguments) {
  const NamedExprs ordered = Packing(state).rates_by_field(without_spurious_modes(rates));
  check_options(options, ordered, state);
  check_field_values(state, ordered, arguments, "the rate of");
  LawWatch(rates, /*stiff=*/{}, state, Regime::Transient).start(state, arguments);
  require_linear_calls(ordered, Packing(state), merged(arguments, {{"t", state.time()}}));
  const PlaceScope scope(Place{kEigenPlace});
  return ShiftedInverse(ordered, state, options.near, arguments).nearest(options.count);
}

}  // namespace opflow
