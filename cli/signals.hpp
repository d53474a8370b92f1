#pragma once

namespace opflow::cli {

/// From here on the first SIGINT or SIGTERM is only noted, and a second one ends the program at once.
/// A write past the limit on file sizes fails, as on a full disk, instead of ending the program.
void catch_signals();

/// The signal that was noted, or 0.
int caught_signal();

}  // namespace opflow::cli
