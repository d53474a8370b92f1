#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "signals.hpp"

namespace opflow::cli {
namespace {

/// `timeout` and job launchers send their one signal both to the process and to its group.
constexpr std::int64_t kEchoMilliseconds = 100;

// Any thread may be the one that handles a signal.
std::atomic<int> first_signal;
std::atomic<std::int64_t> first_time;

std::int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
}

void note(int signal) {
  const std::int64_t now = milliseconds();
  if (std::int64_t earlier = 0; first_time.compare_exchange_strong(earlier, now)) {
    first_signal = signal;
  } else if (now - earlier > kEchoMilliseconds) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);
}

int caught_signal() { return first_signal; }

}  // namespace opflow::cli
