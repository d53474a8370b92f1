#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <opflow/core/base/stopwatch.hpp>

#include "progress.hpp"

namespace opflow::cli {
namespace {

double share_done(const StepRecord& record, const Until& until) {
  const auto* steps = std::get_if<Steps>(&until);
  const double done = steps ? static_cast<double>(record.step) : record.time;
  const double total = steps ? static_cast<double>(steps->count) : std::get<double>(until);
  return total > 0 ? std::clamp(done / total, 0.0, 1.0) : 1.0;
}

std::string rough_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

/// Replaces the current line. One that wrapped could not be replaced in turn, so it is cut to fit.
void draw(const std::string& line) {
  winsize window{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  std::fprintf(stderr, "\r%.*s\033[K", (known ? window.ws_col : 80) - 1, line.c_str());
}

/// How far a run has come, and how long the rest will take.
class Pace {
 public:
  Pace(Until until, bool is_backward) : until_(until), is_backward_(is_backward) {}

  void note(const StepRecord& record) {
    step_ = record.step;
    time_ = record.time;
    share_ = share_done(record, until_);
    // The clock starts after this run's first step, which waits for the kernels to be built.
    if (++records_ <= 2) {
      watch_ = {};
      share_at_start_ = share_;
    }
  }

  double share() const { return share_; }
  double seconds() const { return watch_.seconds(); }

  std::string text() const {
    std::string line = is_backward_
                           ? fmt::format("{:3.0f}%  backward step {}", 100 * share_, step_)
                           : fmt::format("{:3.0f}%  step {}  t = {:<9.4g}", 100 * share_, step_, time_);
    if (const double timed = share_ - share_at_start_; timed > 0)
      line += fmt::format("  {} left", rough_duration(seconds() * (1 - share_) / timed));
    return line;
  }

 private:
  Until until_;
  bool is_backward_;
  std::int64_t records_ = 0;
  std::int64_t step_ = 0;
  double time_ = 0;
  double share_ = 0;
  double share_at_start_ = 0;
  Stopwatch watch_;
};

Observer bar_of(const Pace& start) {
  const auto show = [pace = start, drawn = std::optional<Stopwatch>()](const StepRecord& record) mutable {
    constexpr double kPause = 0.1;
    constexpr std::size_t kWidth = 24;
    pace.note(record);
    if (drawn && drawn->seconds() < kPause) return;
    drawn = Stopwatch();
    draw(fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(pace.share() * kWidth), '#'), kWidth,
                     pace.text()));
  };
  return {.on_step = show, .on_end = [] { draw(""); }};
}

Observer lines_of(const Pace& start) {
  static constexpr double kShortestPause = 2, kLongestPause = 600;
  return {.on_step = [pace = start, due = kShortestPause](const StepRecord& record) mutable {
    pace.note(record);
    const double now = pace.seconds();
    if (now < due) return;
    due = now + std::clamp(now / 4, kShortestPause, kLongestPause);
    std::fprintf(stderr, "%s\n", pace.text().c_str());
  }};
}

}  // namespace

Observer progress_bar(Until until) { return bar_of(Pace(until, false)); }
Observer progress_lines(Until until) { return lines_of(Pace(until, false)); }

std::function<void(std::int64_t, std::int64_t)> backward_progress(bool as_bar) {
  return [as_bar, shown = Observer()](std::int64_t done, std::int64_t steps) mutable {
    if (done == 0) shown = (as_bar ? bar_of : lines_of)(Pace(Steps{steps}, true));
    shown.on_step({.step = done});
    if (done == steps && shown.on_end) shown.on_end();
  };
}

}  // namespace opflow::cli
