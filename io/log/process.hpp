// What a log records of the process that writes it.
#pragma once

#include <opflow/io/log/run_log.hpp>

namespace opflow {

using LogValues = std::map<std::string, LogValue>;

std::string new_run_id();

/// The constants that say how to read a file: its versions and ranks.
LogValues format_constants(const LogRank& rank);
/// Those that say which run it is, and where and when that began.
LogValues origin_constants(const LogRank& rank);

double seconds_since_process_start();
std::int64_t peak_resident_bytes();

}  // namespace opflow
