#include <algorithm>
#include <chrono>
#include <cstdio>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "progress.hpp"

namespace opflow::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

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

class ProgressBar {
 public:
  explicit ProgressBar(Until until) : until_(until) {}

  void operator()(const StepRecord& record) {
    constexpr Seconds kInterval{0.1};
    constexpr std::size_t kWidth = 24;
    const Clock::time_point now = Clock::now();
    const double share = share_done(record, until_);
    // The clock starts after this run's first step, which waits for the kernels to be built.
    if (++records_ <= 2) {
      started_ = now;
      share_at_start_ = share;
    }
    if (now - drawn_ < kInterval) return;
    drawn_ = now;

    std::string line = fmt::format("[{:<{}}] {:3.0f}%  step {}  t = {:<9.4g}",
                                   std::string(static_cast<std::size_t>(share * kWidth), '#'), kWidth,
                                   100 * share, record.step, record.time);
    if (const double timed = share - share_at_start_; timed > 0)
      line += fmt::format("  {} left", rough_duration(Seconds(now - started_).count() * (1 - share) / timed));
    draw(line);
  }

 private:
  Until until_;
  std::int64_t records_ = 0;
  double share_at_start_ = 0;
  Clock::time_point started_;
  Clock::time_point drawn_;
};

}  // namespace

Observer progress_bar(Until until) {
  return {.on_step = ProgressBar(until), .on_end = [] { draw(""); }};
}

}  // namespace opflow::cli
