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
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kRealShift = "(real shift)";
constexpr const char* kImaginaryShift = "(imaginary shift)";
constexpr const char* kEigenPlace = "finding eigenvalues";

LinearSystem shifted_jacobian(const NamedExprs& rates, const State& state, std::complex<double> shift,
                              const Fields& arguments) {
  const Packing packing(state);
  const auto jacobian = jacobian_of(rates, packing, packing);
  const bool is_complex = shift.imag() != 0;
  const auto linear = [=](const Expr& v) {
    if (!is_complex) return jacobian(v) - input(kRealShift) * v;
    return complex(jacobian(stored(real(v), "real part")), jacobian(stored(imag(v), "imaginary part"))) -
           complex(input(kRealShift), input(kImaginaryShift)) * v;
  };
  const Field& point = StateAccess::packed(state);
  return {{state.discretization(), state.fields(), Domain::volume(), is_complex},
          linear,
          linear,
          merged(arguments, {{LinearSystem::kPoint, point},
                             {LinearSystem::kFrozenPoint, point},
                             {"t", state.time()},
                             {kRealShift, shift.real()},
                             {kImaginaryShift, shift.imag()}})};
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

/// Every rank has all of each vector, in balanced units, and does the same with it.
class ShiftedInverse {
 public:
  ShiftedInverse(const NamedExprs& rates, const State& state, std::complex<double> near,
                 const Fields& arguments)
      : state_(state),
        ranks_(state.discretization().mesh().communicator()),
        near_(near),
        shift_(near),
        kit_(shifted_jacobian(rates, state, near, arguments), {}, KrylovKit::Kind::General),
        units_(balanced_units(kit_.survey().couplings())) {
    kit_.preconditioning().expect_many_solves();
    const std::vector<std::int64_t> nodes = ranks_.all_gather(state.discretization().node_count());
    first_ =
        std::accumulate(nodes.begin(), nodes.begin() + ranks_.rank(), std::int64_t{0}) * std::ssize(units_);
    own_ = nodes[ranks_.rank()] * std::ssize(units_);
    const std::vector<PerEntry>& couplings = kit_.survey().couplings();
    for (std::size_t i = 0; i < units_.size(); ++i)
      for (std::size_t j = 0; j < units_.size(); ++j)
        norm_ = std::max(norm_, couplings[i][j] * units_[j] / units_[i]);
  }

  Spectrum nearest(int count) {
    constexpr int kMostMoves = 2;
    const DType precision = state_.discretization().precision();
    const HostOperator inverse{state_.discretization().total_node_count() * std::ssize(units_),
                               is_complex(kit_.space().packing.dtype()),
                               [this](std::vector<double> values) { return solve(std::move(values)); },
                               precision == DType::Float32 ? 1e-5 : 1e-10};
    for (int moves = 0;; ++moves) try {
        kit_.preconditioning().choose(0);
        kit_.precondition(given());
        Spectrum found;
        for (const Eigenpair& pair :
             dominant_pairs(inverse, count, [&](auto mu) { return std::abs(shift_ + 1.0 / mu - near_); }))
          found.modes.push_back(mode_of(pair, 100 * inverse.accuracy));
        found.report = report_;
        return found;
      } catch (const NoConvergence&) {
        if (moves == kMostMoves) throw;
        // The shift is an eigenvalue, or nearly so.
        shift_ += std::sqrt(epsilon(precision)) * std::pow(100, moves) * (norm_ > 0 ? norm_ : 1);
      }
  }

 private:
  Fields given() const { return {{kRealShift, shift_.real()}}; }

  std::vector<double> solve(std::vector<double> whole) {
    const Packing& packing = kit_.space().packing;
    const int parts = parts_of(packing.dtype());
    for (std::size_t i = 0; i < whole.size(); ++i) whole[i] *= units_[i / parts % units_.size()];
    const Field rhs =
        state_.discretization().field(std::span(whole).subspan(first_ * parts, own_ * parts), packing.type());
    const Refined solved = refine(kit_, rhs, {}, given(), kEigenPlace, Persistence::Modest);
    report_ = continued(std::move(report_), solved.report);
    whole.clear();
    for (const std::vector<double>& part : all_gather_lists(ranks_, solved.solution.values()))
      whole.insert(whole.end(), part.begin(), part.end());
    for (std::size_t i = 0; i < whole.size(); ++i) whole[i] /= units_[i / parts % units_.size()];
    return whole;
  }

  /// With a real shift, an imaginary part below the `accuracy` is none.
  Eigenmode mode_of(Eigenpair pair, double accuracy) const {
    const bool is_real = shift_.imag() == 0 && std::abs(pair.value.imag()) < accuracy * std::abs(pair.value);
    for (std::size_t i = 0; i < pair.vector.size(); ++i) pair.vector[i] *= units_[i % units_.size()];
    const std::complex<double> peak =
        std::ranges::max(pair.vector, {}, [](auto value) { return std::norm(value); });
    std::vector<double> real, imag;
    for (const std::complex<double>& value : std::span(pair.vector).subspan(first_, own_)) {
      real.push_back((value / peak).real());
      imag.push_back(is_real ? 0 : (value / peak).imag());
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
  std::complex<double> near_, shift_;
  KrylovKit kit_;
  PerEntry units_;
  /// This rank's part of a vector.
  std::int64_t first_ = 0, own_ = 0;
  double norm_ = 0;
  SolveReport report_;
};

void check_options(const EigenOptions& options, const State& state) {
  const std::string place = place_or("EigenOptions");
  const std::int64_t unknowns = state.discretization().total_node_count() * Packing(state).size();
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

}  // namespace

Spectrum eigenmodes(const Operator& rates, const State& state, const EigenOptions& options,
                    const Fields& arguments) {
  check_options(options, state);
  const NamedExprs ordered = Packing(state).rates_by_field(rates);
  check_field_values(state, ordered, arguments, "the rate of");
  LawWatch(rates, /*stiff=*/{}, state, Regime::Transient).start(state, arguments);
  require_linear_calls(ordered, Packing(state), merged(arguments, {{"t", state.time()}}));
  const PlaceScope scope(Place{kEigenPlace});
  return ShiftedInverse(ordered, state, options.near, arguments).nearest(options.count);
}

}  // namespace opflow
