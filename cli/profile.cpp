#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "profile.hpp"

namespace opflow::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRowsShown = 25;

double billions_per_second(double amount, double seconds) { return seconds > 0 ? amount / seconds / 1e9 : 0; }

/// "trace.json", or "trace-2.json" and so on. Of several ranks, "trace-2-rank0.json".
std::string trace_name(int number, std::optional<int> rank) {
  return fmt::format("trace{}{}.json", number > 1 ? fmt::format("-{}", number) : "",
                     rank ? fmt::format("-rank{}", *rank) : "");
}

fs::path unused_name(const fs::path& folder, const Communicator& ranks) {
  const auto is_taken = [&](int number) {
    return fs::exists(folder / trace_name(number, {})) || fs::exists(folder / trace_name(number, 0));
  };
  int number = 1;
  while (ranks.rank() == 0 && is_taken(number)) ++number;
  return folder / trace_name(ranks.all_gather(number).front(),
                             ranks.size() > 1 ? std::optional(ranks.rank()) : std::nullopt);
}

/// Says whose the tables are, and how evenly the work is spread.
std::string balance(std::span<const double> seconds) {
  const auto [least, most] = std::ranges::minmax_element(seconds);
  return fmt::format(
      "These are rank 0's. On the device, rank {} took least with {:.4f} s, and rank {} most with {:.4f} s.\n"
      "Each rank has a trace of its own.\n",
      least - seconds.begin(), *least, most - seconds.begin(), *most);
}

Profile::Instruction sum(std::span<const Profile::Instruction> instructions) {
  Profile::Instruction total;
  for (const Profile::Instruction& each : instructions) {
    total.launches += each.launches;
    total.seconds += each.seconds;
    total.bytes += each.bytes;
    total.flops += each.flops;
  }
  return total;
}

/// A list of names, cut short after the first few.
std::string brief(const std::string& names) {
  constexpr std::size_t kEnough = 16;
  const std::size_t cut = names.find(", ", kEnough);
  return cut == std::string::npos ? names : names.substr(0, cut) + ", ...";
}

std::string instruction_table(std::span<const Profile::Instruction> instructions) {
  const Profile::Instruction total = sum(instructions);
  const auto row = [&](const Profile::Instruction& each, const std::string& label) {
    return fmt::format("{:9.4f} {:5.1f}% {:9} {:8.2f} {:8.2f}  {}\n", each.seconds,
                       total.seconds > 0 ? 100 * each.seconds / total.seconds : 0, each.launches,
                       billions_per_second(each.bytes, each.seconds),
                       billions_per_second(each.flops, each.seconds), label);
  };
  const std::size_t shown = std::min(instructions.size(), kRowsShown);
  std::string table = "  seconds  share  launches     GB/s  GFLOP/s  on the device\n";
  for (const Profile::Instruction& each : instructions.first(shown))
    table += row(each, fmt::format("[{}] #{} {}: {}", brief(each.program), each.number, each.kind,
                                   brief(each.writes)));
  if (shown < instructions.size())
    table += row(sum(instructions.subspan(shown)),
                 fmt::format("{} more, which --json lists", instructions.size() - shown));
  return table + row(total, "all");
}

}  // namespace

ProfileSummary save_profile(const Profiler& profiler, const std::optional<fs::path>& folder,
                            const Communicator& ranks) {
  ProfileSummary summary{profiler.profile(), unused_name(folder.value_or(""), ranks)};
  summary.device_seconds = ranks.all_gather(sum(summary.profile.instructions).seconds);
  std::ranges::stable_sort(summary.profile.instructions, std::greater(), &Profile::Instruction::seconds);
  std::ranges::stable_sort(summary.profile.activities, std::greater(), &Profile::Activity::seconds);
  ranks.agree([&] { write_trace(summary.trace, summary.profile); });
  return summary;
}

std::string to_text(const ProfileSummary& summary) {
  const Profile& profile = summary.profile;
  std::string text = instruction_table(profile.instructions) + "\n  seconds            count  on the host\n";
  for (const auto& [name, count, seconds] : profile.activities)
    text += fmt::format("{:9.4f} {:16}  {}\n", seconds, count, name);
  text += summary.device_seconds.size() > 1 ? "\n" + balance(summary.device_seconds) : "\n";
  text += fmt::format("Open {} at ui.perfetto.dev.\n", summary.trace.string());
  if (profile.dropped_events > 0)
    text += fmt::format("It has the first {} of {} events; the tables have all.\n", profile.events.size(),
                        std::ssize(profile.events) + profile.dropped_events);
  return text;
}

nlohmann::ordered_json as_json(const ProfileSummary& summary) {
  auto instructions = nlohmann::ordered_json::array(), activities = instructions;
  for (const Profile::Instruction& each : summary.profile.instructions)
    instructions.push_back({{"program", each.program},
                            {"number", each.number},
                            {"kind", each.kind},
                            {"writes", each.writes},
                            {"launches", each.launches},
                            {"seconds", each.seconds},
                            {"bytes", each.bytes},
                            {"flops", each.flops},
                            {"gbytes_per_second", billions_per_second(each.bytes, each.seconds)},
                            {"gflops_per_second", billions_per_second(each.flops, each.seconds)}});
  for (const auto& [name, count, seconds] : summary.profile.activities)
    activities.push_back({{"name", name}, {"count", count}, {"seconds", seconds}});
  return {{"instructions", instructions},
          {"activities", activities},
          {"device_seconds_by_rank", summary.device_seconds},
          {"trace", summary.trace.string()},
          {"dropped_events", summary.profile.dropped_events}};
}

}  // namespace opflow::cli
