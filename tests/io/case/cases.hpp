// A small case, and ways to vary it.
#pragma once

#include <opflow/core/base/logging.hpp>
#include <opflow/io/case/case_impl.hpp>
#include <opflow/opflow.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace opflow::test {

/// Sound in the unit square. Tests refer to its line numbers.
inline const std::string kWave = R"toml([mesh]
box = { cells = [2, 2] }
order = 2

[parameters]
c = 1

[let]
mode = "cos(pi * x) * cos(pi * y)"

[equation]
fields = ["p", "u[2]"]
flux.p = "c * u"
flux.u = "c * p * identity(2)"
wave_speed = "c"

[boundary]
default.u = "u - 2 * dot(u, n) * n"

[initial]
p = "mode"
u = [0, 0]

[time]
dt = 0.01
steps = 2
)toml";

using Overrides = std::vector<std::string>;

/// The case above with one piece of its text replaced.
inline std::string wave_with(const std::string& old_text, const std::string& new_text) {
  return std::string(kWave).replace(kWave.find(old_text), old_text.size(), new_text);
}

inline Case::Impl load(const std::string& text, const Overrides& overrides = {}) {
  const ScratchFolder folder;
  return load_case(folder.write("wave.toml", text), overrides).impl();
}

inline Simulation on_host(const std::string& text, const Overrides& overrides = {}) {
  return Simulation(Case(load(text, overrides)), Device::find("host"));
}

/// Those of reading the case, as one text.
inline std::string warnings_of(const std::string& text, const Overrides& overrides) {
  WarningInbox inbox;
  inbox.take();
  load(text, overrides);
  std::string all;
  for (const Warning& warning : inbox.take()) all += warning.message;
  return all;
}

/// The value of a scalar expression in the initial state.
inline double value_of(const std::string& expression, const std::string& text, Overrides overrides = {}) {
  overrides.push_back("monitor.probe=" + expression);
  return on_host(text, overrides).measure().monitor.back().second;
}

/// The mistake is found while the case is set up, and the message has a hint and all of `parts`.
inline void check_refused(const std::string& text, const Overrides& overrides,
                          const std::vector<std::string>& parts) {
  CAPTURE(overrides, parts);
  try {
    on_host(text, overrides);
    FAIL_CHECK("the case was accepted");
  } catch (const InputError& error) {
    CHECK_THAT(error.what(), says("\n  hint: "));
    CHECK_THAT(error.what(), !says(".cpp:"));
    for (const std::string& part : parts) CHECK_THAT(error.what(), says(part));
  }
}

inline void check_edit(const std::string& old_text, const std::string& new_text,
                       const std::vector<std::string>& parts) {
  check_refused(wave_with(old_text, new_text), {}, parts);
}

inline void check_override(const std::string& assignment, const std::vector<std::string>& parts) {
  check_refused(kWave, {assignment}, parts);
}

}  // namespace opflow::test
