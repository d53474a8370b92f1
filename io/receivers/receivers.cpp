#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/receivers/receiver_file.hpp>
#include <opflow/io/receivers/receiver_series.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/sampling.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

/// More than this is a slip in the interval, which would fill the disk.
constexpr double kMostRowsInStep = 1e5;

class ReceiverSeries {
 public:
  using Earlier = ReceiverOptions::Earlier;

  ReceiverSeries(std::filesystem::path path, const Expr& e, Stations stations, double every, Earlier earlier)
      : path_(std::move(path)),
        e_(e),
        recorded_{to_string(e), std::move(stations), 0, every},
        earlier_(earlier) {
    if (!(every > 0) || !std::isfinite(every))
      throw InputError(path_.string(), fmt::format("the receivers' interval is {}", every),
                       "give a positive, finite time");
  }

  std::function<void()> launch(const State& state, const Fields& arguments) {
    const bool is_first = !std::exchange(is_running_, true);
    if (is_first) prepare(state, arguments);
    const Field samples = sampler_->submit(StateAccess::arguments(state, arguments))[kSamples];
    if (ranks_.rank() != 0) return [] {};
    if (is_first) recorded_.extents = extents_of_samples(samples);
    return [this, samples, time = state.time()] { take({time, samples.values()}); };
  }

  /// The first call of a run opens the file.
  void open(const State& state) {
    on_root(ranks_, [&] {
      if (file_) return;
      file_.emplace(path_, recorded_, state.step(), *std::exchange(first_, std::nullopt),
                    earlier_ == Earlier::Continue);
    });
    earlier_ = Earlier::Continue;
  }

  void commit() {
    on_root(ranks_, [&] { file_->commit(); });
  }

  void close() {
    is_running_ = false;
    if (std::optional<ReceiverFile> file = std::exchange(file_, std::nullopt)) file->finish();
  }

 private:
  void prepare(const State& state, const Fields& arguments) {
    const Discretization& dg = state.discretization();
    ranks_ = dg.mesh().communicator();
    recorded_.dimension = dg.mesh().dimension();
    if (!sampler_ || &sampler_->impl().dg.impl() != &dg.impl() || fields_ != state.fields())
      sampler_ = bind_sampler(state, e_, recorded_.stations, arguments);
    fields_ = state.fields();
    on_root(ranks_, [&] {
      if (std::error_code absent; earlier_ == Earlier::Refuse && std::filesystem::exists(path_, absent))
        throw InputError(path_.string(), "this file is there already",
                         "set the option earlier to Replace or Continue");
    });
  }

  void take(Resampler::Sample sample) {
    const double rows = (sample.time - std::exchange(last_time_, sample.time)) / recorded_.every;
    if (!file_) {
      first_ = std::move(sample);
      return;
    }
    if (rows > kMostRowsInStep)
      throw InputError(
          path_.string(),
          fmt::format("an interval of {:g} asks for {:.2g} rows in one step", recorded_.every, rows),
          "give the simulated time between two rows");
    file_->add(std::move(sample));
  }

  std::filesystem::path path_;
  Expr e_;
  Recorded recorded_;
  Earlier earlier_;
  bool is_running_ = false;
  Communicator ranks_;
  std::optional<BoundOperator> sampler_;
  /// Those that it is bound to.
  std::vector<std::pair<std::string, Shape>> fields_;
  // On rank 0 alone.
  std::optional<Resampler::Sample> first_;
  double last_time_ = 0;
  std::optional<ReceiverFile> file_;
};

Observer observer_of(const std::shared_ptr<ReceiverSeries>& series) {
  return {.on_output = [series](const State& state) { series->open(state); },
          .on_end = [series] { series->close(); },
          .on_launch = [series](const State& state,
                                const Fields& arguments) { return series->launch(state, arguments); }};
}

}  // namespace

Observer receivers(const std::filesystem::path& file, const Expr& e, Stations stations, double every,
                   ReceiverOptions options) {
  return observer_of(std::make_shared<ReceiverSeries>(file, e, std::move(stations), every, options.earlier));
}

CaseReceivers receivers_of_case(const std::filesystem::path& file, const Expr& e, Stations stations,
                                double every) {
  const auto series = std::make_shared<ReceiverSeries>(file, e, std::move(stations), every,
                                                       ReceiverOptions::Earlier::Continue);
  return {observer_of(series), [series] { series->commit(); }};
}

std::function<void()> receivers_of_state(const std::filesystem::path& file, const Expr& e, Stations stations,
                                         const State& state, const Fields& arguments) {
  const Mesh& mesh = state.discretization().mesh();
  const Field samples = samples_of(state, e, stations, arguments);
  const Recorded recorded{to_string(e), std::move(stations), mesh.dimension(), 0,
                          extents_of_samples(samples)};
  return [=, time = state.time(), ranks = mesh.communicator()] {
    on_root(ranks, [&] { write_receivers_once(file, recorded, {time, samples.values()}); });
  };
}

}  // namespace opflow
