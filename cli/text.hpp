// Results for people to read.
#pragma once

#include "commands.hpp"

namespace opflow::cli {

std::string to_text(const RunSummary& run);
std::string to_text(const GradientRun& run);
std::string to_text(const ExplainSummary& summary);
std::string to_text(const Mesh& mesh);
std::string to_text(const DeviceList& list);

/// For a run that a signal has stopped.
std::string how_to_continue(const RunSummary& run, const Arguments& arguments);

}  // namespace opflow::cli
