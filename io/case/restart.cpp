#include <opflow/io/case/restart.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parse_number.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/case/case_log.hpp>
#include <opflow/io/case/output_folder.hpp>
#include <opflow/io/checkpoint/reader.hpp>
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/io/log/schema.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

fs::path newest_checkpoint(const std::optional<fs::path>& folder, CheckpointUse use) {
  const bool restarts = use == CheckpointUse::Restart;
  const char* option = restarts ? "--restart" : "--checkpoint";
  if (!folder)
    throw InputError(option, "the case has no output folder to take a checkpoint from",
                     fmt::format("set output.directory, or name a file with {}=FILE", option));
  FoundCheckpoints found(*folder);
  // A damaged one is to be refused, not skipped. With no log to go by, any might be the run's.
  if (!found.unreadable.empty())
    found.sound.merge(damaged_among(found, last_step_of(*folder).value_or(INT64_MAX)));
  if (found.sound.empty())
    throw InputError(folder->string(),
                     fmt::format("there is no checkpoint here to {}", restarts ? "continue from" : "sample"),
                     fmt::format("{}, or name a file with {}=FILE",
                                 restarts ? "start afresh with --overwrite" : "run the case first", option));
  return found.sound.rbegin()->second;
}

struct Change {
  std::string key;
  /// Nothing where the key is absent.
  std::optional<std::string> before, now;

  std::string text() const {
    constexpr std::size_t kWidest = 60;
    const auto shown = [](const std::string& value) { return syntax::shorten(value, kWidest); };
    if (!before) return fmt::format("{} = {} is new", key, shown(*now));
    if (!now) return fmt::format("{} = {} is gone", key, shown(*before));
    return fmt::format("{} changes from {} to {}", key, shown(*before), shown(*now));
  }
};

std::vector<Change> differences(const SettingTexts& before, const SettingTexts& now) {
  const auto without_spaces = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  std::vector<Change> changes;
  for (const auto& [key, text] : now) {
    if (!before.contains(key))
      changes.push_back({key, {}, text});
    else if (without_spaces(before.at(key)) != without_spaces(text))
      changes.push_back({key, before.at(key), text});
  }
  for (const auto& [key, text] : before)
    if (!now.contains(key)) changes.push_back({key, text, {}});
  return changes;
}

/// Empty if the log has no such quantity.
std::string description_at(const LogReader& log, const std::string& name, std::int64_t step) {
  for (const LoggedChange& change : log.changes())
    if (const auto* before = std::get_if<std::string>(&change.before);
        before && change.is_description && change.name == name && change.step > step)
      return *before;
  const auto quantity = std::ranges::find(log.quantities(), name, &Quantity::name);
  return quantity == log.quantities().end() ? "" : quantity->description;
}

/// For a checkpoint that has no settings, as those of release 0.1: the present settings, but for the
/// parameters and the monitors of which the log beside it knows better.
SettingTexts settings_from_log(const Restart& restart, const Case::Impl& problem, SettingTexts texts) try {
  if (!restart.is_own && !step_of_checkpoint(restart.checkpoint.filename().string())) return texts;
  const LogReader log((restart.is_own ? *problem.output.directory : restart.checkpoint.parent_path()) / ".");
  const std::int64_t step = restart.state.step() - 1;
  const LogConstants constants = log.constants_at(step);
  for (const Entry& entry : problem.keys->members_of("parameters"))
    if (const auto value = find_constant<double>(constants, constant_for(entry.name, problem));
        value && *value != entry.number())
      texts[entry.key] = fmt::format("{}", *value);
  for (const auto& [name, monitor] : problem.monitors)
    if (const std::string logged = description_at(log, name, step);
        !logged.empty() && logged != abbreviate(monitor))
      texts["monitor." + Entry().key_of(name)] = logged;
  return texts;
} catch (const InputError&) {
  return texts;
}

/// Whether the logged run came to this step at this time, on as many elements and with the parameters in
/// `saved`.
bool agrees_with_log(const LogReader& log, const State& state, const SettingTexts& saved,
                     const Case::Impl& problem) {
  if (std::ranges::count(log.query("t_sim.max").data, std::pair(state.step(), state.time())) == 0)
    return false;
  const LogConstants constants = log.constants_at(state.step() - 1);
  if (find_constant<std::int64_t>(constants, "elements") != problem.mesh.total_element_count()) return false;
  return std::ranges::all_of(problem.keys->members_of("parameters"), [&](const Entry& entry) {
    const auto logged = find_constant<double>(constants, constant_for(entry.name, problem));
    if (!logged || !saved.contains(entry.key)) return true;
    const auto value = parse_number<double>(saved.at(entry.key));
    return !value || value == logged;
  });
}

/// The settings of the folder's last checkpoint before `step`, and of its first one after, if it has them.
std::vector<SettingTexts> settings_around(const fs::path& folder, std::int64_t step) {
  const auto files = FoundCheckpoints(folder).sound;
  const auto next = files.upper_bound(step);
  std::vector<SettingTexts> found;
  if (next != files.begin())
    found.push_back(from_lines(read_settings(std::prev(next)->second, Communicator())));
  if (next != files.end()) found.push_back(from_lines(read_settings(next->second, Communicator())));
  return found;
}

/// Whether steps remain. Refuses an end that the state has passed.
bool has_steps_left(const Restart& restart, const Case::Impl& problem) {
  const State& state = restart.state;
  const auto* steps = std::get_if<Steps>(&problem.until);
  const double left = steps ? static_cast<double>(steps->count - state.step())
                            : std::get<double>(problem.until) - state.time();
  const double rounding = steps ? 0 : 1e-14 * std::abs(state.time());
  if (left < -rounding)
    problem.keys->find("time")
        ->find(steps ? "steps" : "end")
        ->fail(fmt::format("{} is at step {}, t = {}, which is past this end", restart.checkpoint.string(),
                           state.step(), state.time()),
               "set a later end, or name an earlier checkpoint with --restart=FILE");
  return left > rounding;
}

void require_effect(const Change& change, const Restart& restart, const CaseSettings& settings,
                    bool has_steps) {
  const auto refuse = [&](std::string_view reason, std::string_view fix) {
    throw InputError(restart.checkpoint.string(),
                     fmt::format("{}, which can have no effect: {}", change.text(), reason), fix);
  };
  const Effect effect = settings.effect_of(change.key);
  // A case that starts from another run's checkpoint needs initial values all the same.
  if (effect == Effect::InitialState && (restart.is_own || settings.is_override(change.key)))
    refuse("it bears only on the initial state, and the checkpoint gives the state",
           "restart with the key as it was, or start afresh with --overwrite");
  if (!has_steps && (effect == Effect::Steps || (effect == Effect::Frames && restart.is_own)))
    refuse(
        "the run has reached its end",
        "set a later end, name an earlier checkpoint with --restart=FILE, or start afresh with --overwrite");
}

}  // namespace

/// Rank 0 looks, so that all ranks take the same file.
fs::path find_checkpoint(const fs::path& given, const Case::Impl& problem, CheckpointUse use) {
  return from_root(problem.mesh.communicator(), [&] {
    if (given.empty()) return newest_checkpoint(problem.output.directory, use).string();
    std::error_code absent;
    return (fs::is_directory(given, absent) ? newest_checkpoint(given, use) : given).string();
  });
}

bool fits_run_in_folder(const fs::path& checkpoint, const State& state, const Case::Impl& problem,
                        const CaseSettings& settings) try {
  const fs::path& folder = *problem.output.directory;
  const LogReader log(folder / ".");
  const SettingTexts saved = from_lines(read_settings(checkpoint, Communicator()));
  if (!agrees_with_log(log, state, saved, problem)) return false;

  const std::vector<SettingTexts> around = settings_around(folder, state.step());
  if (std::ranges::any_of(around, [&](const auto& texts) { return differences(texts, saved).empty(); }))
    return true;
  // Only a restart can have changed the settings between two checkpoints of a run.
  if (!around.empty() && find_constant<std::int64_t>(log.constants(), "restarts").value_or(0) == 0)
    return false;
  if (saved.empty()) return around.empty();
  // The present case is then all that is left to tell what the log does not.
  return std::ranges::all_of(differences(saved, settings.texts()),
                             [](const Change& change) { return change.key.starts_with("parameters."); });
} catch (const InputError&) {
  return false;
}

std::string review_changes(const Restart& restart, const Case::Impl& problem, const CaseSettings& settings) {
  const Communicator& ranks = problem.mesh.communicator();
  const bool has_steps = has_steps_left(restart, problem);
  std::string saved = read_settings(restart.checkpoint, ranks);
  if (saved.empty())
    saved = from_root(ranks, [&] { return to_lines(settings_from_log(restart, problem, settings.texts())); });

  std::string list;
  for (const Change& change : differences(from_lines(saved), settings.texts())) {
    require_effect(change, restart, settings, has_steps);
    list += "\n  " + change.text();
    if (settings.effect_of(change.key) <= Effect::InitialState) list += ", to no effect";
  }
  return list;
}

}  // namespace opflow
