#include <opflow/core/base/logging.hpp>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

struct WarningInbox::Queue {
  void push(const Warning& warning) {
    constexpr std::size_t kCapacity = 1000;
    if (warnings.size() < kCapacity)
      warnings.push_back(warning);
    else
      ++left_out;
  }

  std::vector<Warning> warnings;
  std::size_t left_out = 0;
};

namespace {

using Queue = WarningInbox::Queue;

thread_local bool is_muted = false;

/// The sink that fills all inboxes. Its mutex guards their queues too.
class Dispatcher final : public spdlog::sinks::sink {
 public:
  Dispatcher() { set_level(spdlog::level::warn); }

  std::shared_ptr<Queue> subscribe() {
    const std::scoped_lock lock(mutex_);
    auto queue = std::make_shared<Queue>(std::exchange(backlog_, {}));
    queues_.push_back(queue);
    return queue;
  }

  Queue empty(Queue& queue) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(queue, {});
  }

  void log(const spdlog::details::log_msg& logged) override {
    const Warning warning{.time = logged.time,
                          .is_error = logged.level > spdlog::level::warn,
                          .logger = {logged.logger_name.begin(), logged.logger_name.end()},
                          .message = {logged.payload.begin(), logged.payload.end()},
                          .file = logged.source.empty() ? "" : logged.source.filename,
                          .line = logged.source.line};
    const std::scoped_lock lock(mutex_);
    std::erase_if(queues_, [](const auto& queue) { return queue.expired(); });
    if (queues_.empty()) backlog_.push(warning);
    for (const auto& subscribed : queues_)
      if (const auto queue = subscribed.lock()) queue->push(warning);
  }

  void flush() override {}
  void set_pattern(const std::string&) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter>) override {}

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Queue>> queues_;
  Queue backlog_;
};

const std::shared_ptr<Dispatcher>& dispatcher() {
  static const auto instance = std::make_shared<Dispatcher>();
  return instance;
}

void listen_to(const std::shared_ptr<spdlog::logger>& logger) {
  if (std::ranges::count(logger->sinks(), spdlog::sink_ptr(dispatcher())) == 0)
    logger->sinks().push_back(dispatcher());
}

void choose_level(spdlog::logger& console, const std::string& name) {
  const spdlog::level::level_enum level = spdlog::level::from_str(name);
  if (level == spdlog::level::off && name != "off")  // It takes any unknown name for that.
    return console.warn(complaint("OPFLOW_LOG", "there is no level '" + name + "'",
                                  suggest(name, {"debug", "warning", "off"})));
  // A quiet terminal must not keep warnings from the inboxes.
  console.sinks().front()->set_level(level);
  console.set_level(std::min(level, spdlog::level::warn));
}

std::shared_ptr<spdlog::logger> console_logger() {
  auto made = spdlog::stderr_color_mt("opflow");
  made->set_pattern("%^%l%$: %v");
  listen_to(made);
  if (const char* name = std::getenv("OPFLOW_LOG"); name && *name) choose_level(*made, name);
  return made;
}

spdlog::logger& logger() {
  static const auto instance = [] {
    auto chosen = spdlog::get("opflow");
    if (!chosen) chosen = console_logger();
    listen_to(chosen);
    return chosen;
  }();
  return *instance;
}

}  // namespace

void log_debug(std::string_view message) { logger().debug(message); }

void log_warning(std::string_view message) {
  if (!is_muted) logger().warn(message);
}

MutedWarnings::MutedWarnings(bool active) : was_muted_(std::exchange(is_muted, is_muted || active)) {}
MutedWarnings::~MutedWarnings() { is_muted = was_muted_; }

WarningInbox::WarningInbox() : queue_(dispatcher()->subscribe()) {
  logger();
  spdlog::apply_all(listen_to);
}

std::vector<Warning> WarningInbox::take() {
  Queue taken = dispatcher()->empty(*queue_);
  if (taken.left_out > 0)
    taken.warnings.push_back({.time = std::chrono::system_clock::now(),
                              .logger = "opflow",
                              .message = fmt::format("{} more warnings were left out", taken.left_out)});
  return std::move(taken.warnings);
}

}  // namespace opflow
