// Messages to the user: the parts of an error, and the log.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <opflow/core/base/error.hpp>

namespace opflow {

/// "place: cause\n  hint: fix", without the parts that are empty.
std::string complaint(std::string_view place, std::string_view cause, std::string_view fix = {});

/// The fix for an unknown name: the nearest of `known` if one is near, and the list of them.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// The fix for a device that is too small.
inline constexpr std::string_view kUseLessMemory = "use a coarser mesh, a lower order or float32";

/// "'a', 'b', 'c'"
std::string quoted_list(const std::vector<std::string>& names);

/// The current place, or without one the name of the `function` or the type that was misused.
std::string place_or(std::string_view function);

/// "step 12, t = 0.5": the place of an error in a run.
std::string step_text(std::int64_t step, double time);

/// Throws an InternalError unless `holds`.
void ensure(bool holds, std::string_view invariant,
            std::source_location where = std::source_location::current());

/// For the end of a switch that has handled every case that can occur.
[[noreturn]] void unreachable(std::source_location where = std::source_location::current());

// These go to the spdlog logger "opflow": standard error, unless the program has registered its own
// under that name. OPFLOW_LOG=debug shows everything.
void log_debug(std::string_view message);
void log_warning(std::string_view message);
inline void log_warning(std::string_view place, std::string_view cause, std::string_view fix = {}) {
  log_warning(complaint(place, cause, fix));
}
inline void log_warning(const Place& place, std::string_view cause, std::string_view fix = {}) {
  log_warning(to_string(place), cause, fix);
}

}  // namespace opflow
