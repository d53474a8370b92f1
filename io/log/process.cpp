#include <opflow/io/log/process.hpp>

#include <array>
#include <fstream>
#include <random>

#include <fmt/chrono.h>
#include <sys/resource.h>
#include <unistd.h>

#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/base/version.hpp>
#include <opflow/io/log/schema.hpp>

namespace opflow {
namespace {

const Stopwatch since_process_start;

std::string machine_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string command_line() {
  std::ifstream file("/proc/self/cmdline");
  std::string line;
  for (std::string word; std::getline(file, word, '\0');) line += line.empty() ? word : " " + word;
  return line;
}

}  // namespace

std::string new_run_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

LogValues format_constants(const LogRank& rank) {
  return {{"schema_version", kLogpyleSchemaVersion},
          {kLogVersionName, kLogVersion},
          {"opflow_version", std::string(version())},
          {"is_parallel", rank.count > 1},
          {"rank_count", std::int64_t{rank.count}}};
}

LogValues origin_constants(const LogRank& rank) {
  const auto now = std::chrono::system_clock::now();
  return {{"unique_run_id", rank.run_id.empty() ? new_run_id() : rank.run_id},
          {"cmdline", command_line()},
          {"machine", machine_name()},
          {"date", fmt::format("{:%a, %d %b %Y %H:%M:%S} UTC", fmt::gmtime(now))},
          {"unixtime", std::chrono::duration<double>(now.time_since_epoch()).count()},
          {"restarts", std::int64_t{0}}};
}

double seconds_since_process_start() { return since_process_start.seconds(); }

std::int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace opflow
