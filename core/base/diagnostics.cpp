#include <opflow/core/base/diagnostics.hpp>

#include <fmt/core.h>

namespace opflow {
namespace {

[[noreturn]] void fail(std::string_view what, std::source_location where) {
  throw InternalError(fmt::format("{}:{}", where.file_name(), where.line()), what,
                      "this is a fault in opflow; please report it with the input that caused it");
}

}  // namespace

std::string complaint(std::string_view place, std::string_view cause, std::string_view fix) {
  return fmt::format("{}{}{}{}{}", place, place.empty() ? "" : ": ", cause,
                     fix.empty() ? "" : "\n  hint: ", fix);
}

Error::Error(std::string_view place, std::string_view cause, std::string_view hint)
    : std::runtime_error(complaint(place, cause, hint)),
      parts_(new Parts{std::string(place), std::string(cause), std::string(hint)}) {}

Error::Error(std::string_view outer, const Error& inner)
    : Error(inner.place().empty() ? std::string(outer) : complaint(outer, inner.place()), inner.cause(),
            inner.hint()) {}

std::string place_or(std::string_view function) {
  const Place place = current_place();
  return place.empty() ? std::string(function) : to_string(place);
}

std::string step_text(std::int64_t step, double time) { return fmt::format("step {}, t = {:g}", step, time); }

void ensure(bool holds, std::string_view invariant, std::source_location where) {
  if (!holds) fail(fmt::format("expected that {}", invariant), where);
}

void unreachable(std::source_location where) { fail("reached a case that cannot occur", where); }

}  // namespace opflow
