#pragma once

#include <optional>
#include <string_view>

namespace opflow {

/// For output to files. Throws an InputError, which starts with `place`, if `every` is so short that it must
/// be a mistake: in any unit of time, or beside a `step` that the run takes.
void require_sound_interval(std::string_view place, std::optional<double> every, double step = 0);

}  // namespace opflow
