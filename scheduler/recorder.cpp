#include <opflow/scheduler/recorder.hpp>

#include <fmt/core.h>

namespace opflow {
namespace {

/// Times are read this many launches late, when reading them leaves the device with work to do.
constexpr std::size_t kLaunchesAhead = 1024;

/// The position that `key` has been given in `list`, where `entry` goes if it has none.
template <class Key, class Entry>
int position(std::map<Key, int>& known, const Key& key, std::vector<Entry>& list, Entry entry) {
  const auto [found, is_new] = known.emplace(key, list.size());
  if (is_new) list.push_back(std::move(entry));
  return found->second;
}

std::string kind_of(const Instruction& instruction, Half half) {
  std::string kind = to_string(instruction.kind);
  if (half == Half::Both) return kind;
  if (instruction.is_collective()) return kind + (half == Half::Early ? ", pack" : ", unpack");
  return kind + (half == Half::Early ? ", interior" : ", rim");
}

}  // namespace

int Recorder::name(const std::string& text) { return position(names_, text, profile_.names, text); }

template <class Key>
int Recorder::track(std::map<Key, int>& known, Key key, std::string_view kind) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  return position(known, key, profile_.tracks, fmt::format("{} {}", kind, known.size()));
}

int Recorder::row(const Program& program, int instruction, Half half, const kernel::Cost& cost) {
  const Instruction& shown = program.instructions[instruction];
  const Profile::Instruction entry{program.names(program.results), instruction, kind_of(shown, half),
                                   program.product_of(shown)};
  const std::string title = fmt::format("#{} {}: {}", instruction, entry.kind, entry.writes);
  const std::string key = fmt::format("{}\n{}\n{}\n{} {}", entry.program, title, program.names(shown.reads),
                                      cost.bytes, cost.flops);
  const std::scoped_lock lock(mutex_);
  const int number = position(row_numbers_, key, profile_.instructions, entry);
  if (number == std::ssize(rows_)) rows_.push_back({cost, name(title)});
  return number;
}

void Recorder::add_launch(int row, const Backend& device, std::future<Interval> time) {
  const std::scoped_lock lock(mutex_);
  pending_.push_back({row, track(devices_, &device, "device"), std::move(time)});
  settle(kLaunchesAhead);
}

void Recorder::add_span(const std::string& text, Interval time) {
  const std::scoped_lock lock(mutex_);
  Profile::Activity& activity = profile_.activities[position(activities_, text, profile_.activities, {text})];
  ++activity.count;
  activity.seconds += time.end - time.start;
  add_event(name(text), track(threads_, std::this_thread::get_id(), "host thread"), time);
}

Profile Recorder::profile() {
  const std::scoped_lock lock(mutex_);
  settle(0);
  return profile_;
}

void Recorder::settle(std::size_t keep) {
  while (pending_.size() > keep) {
    Pending launch = std::move(pending_.front());
    pending_.pop_front();
    const Interval time = launch.time.get();
    Profile::Instruction& sums = profile_.instructions[launch.row];
    ++sums.launches;
    sums.seconds += time.end - time.start;
    sums.bytes += rows_[launch.row].cost.bytes;
    sums.flops += rows_[launch.row].cost.flops;
    add_event(rows_[launch.row].name, launch.track, time);
  }
}

void Recorder::add_event(int name, int track, Interval time) {
  if (profile_.events.size() < most_events_)
    profile_.events.push_back({name, track, time.start - origin_, time.end - time.start});
  else
    ++profile_.dropped_events;
}

}  // namespace opflow
