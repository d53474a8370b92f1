// Messages to the user: the current place, the parts of an error, and the log.
#pragma once

#include <cstdint>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/wording.hpp>

namespace opflow {

/// While it lives, whatever this thread writes in C++ counts as written at `place`. So a formula that is
/// built for someone else points at their line or key. The innermost scope holds; an empty one lifts them
/// all.
class PlaceScope {
 public:
  explicit PlaceScope(Place place);
  PlaceScope(const PlaceScope&) = delete;
  PlaceScope& operator=(const PlaceScope&) = delete;
  ~PlaceScope();

 private:
  Place place_;
  const Place* outer_;
};

/// That of this thread's innermost PlaceScope. Empty without one.
Place current_place();

/// "place: cause\n  hint: fix", without the parts that are empty.
std::string complaint(std::string_view place, std::string_view cause, std::string_view fix = {});

/// The fix for a device that is too small.
inline constexpr std::string_view kUseLessMemory = "use a coarser mesh, a lower order or float32";

/// The current place, or without one the name of the `function` or the type that was misused.
std::string place_or(std::string_view function);

/// "step 12, t = 0.5": the place of an error in a run.
std::string step_text(std::int64_t step, double time);

/// Throws an InternalError unless `holds`.
void ensure(bool holds, std::string_view invariant,
            std::source_location where = std::source_location::current());

/// For the end of a switch that has handled every case that can occur.
[[noreturn]] void unreachable(std::source_location where = std::source_location::current());

/// Goes where warnings go, if OPFLOW_LOG=debug.
void log_debug(std::string_view message);
inline void log_warning(std::string_view place, std::string_view cause, std::string_view fix = {}) {
  log_warning(complaint(place, cause, fix));
}
inline void log_warning(const Place& place, std::string_view cause, std::string_view fix = {}) {
  log_warning(to_string(place), cause, fix);
}

}  // namespace opflow
