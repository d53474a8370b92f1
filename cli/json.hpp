// Results for programs to read: one JSON object each, with digits that round-trip.
#pragma once

#include "commands.hpp"

namespace opflow::cli {

std::string to_json(const RunSummary& run);
std::string to_json(const GradientRun& run);
std::string to_json(const ExplainSummary& summary);
std::string to_json(const Mesh& mesh);
std::string to_json(const Stations& stations, int dimension, const Samples& samples);
std::string to_json(const DeviceList& list);

}  // namespace opflow::cli
