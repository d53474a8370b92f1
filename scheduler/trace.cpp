// A profile in the JSON form of the Trace Event Format.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <opflow/core/base/files.hpp>
#include <opflow/scheduler/profile.hpp>

namespace opflow {
namespace {

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void write_trace(const std::filesystem::path& file, const Profile& profile) {
  std::string text = fmt::format(R"({{"otherData": {{"version": 1, "dropped_events": {}}}, "traceEvents": [
{{"ph": "M", "pid": 1, "name": "process_name", "args": {{"name": "opflow"}}}})",
                                 profile.dropped_events);
  // Thread ids start above the process's, which Perfetto would take for its main thread.
  constexpr int kFirstThread = 2;
  for (std::size_t track = 0; track < profile.tracks.size(); ++track)
    text += fmt::format(
        ",\n"
        R"({{"ph": "M", "pid": 1, "tid": {}, "name": "thread_name", "args": {{"name": {}}}}})",
        kFirstThread + track, json_string(profile.tracks[track]));

  std::vector<std::string> names(profile.names.size());
  std::ranges::transform(profile.names, names.begin(), json_string);
  for (const auto& [name, track, start, seconds] : profile.events) {
    // Both ends are rounded alike, to nanoseconds, so that events that touch do not come to overlap.
    const double from = std::round(start * 1e9), to = std::round((start + seconds) * 1e9);
    text += fmt::format(
        ",\n"
        R"({{"ph": "X", "pid": 1, "tid": {}, "name": {}, "ts": {:.3f}, "dur": {:.3f}}})",
        kFirstThread + track, names[name], from / 1e3, (to - from) / 1e3);
  }
  replace_file(file, text + "\n]}\n");
}

}  // namespace opflow
