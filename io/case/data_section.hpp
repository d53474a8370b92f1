// The [data] table of a case.
#pragma once

#include <opflow/io/case/data.hpp>
#include <opflow/io/case/definitions.hpp>

namespace opflow {

/// Reads the files that [data] names, and declares their fields. `folder` holds the case file.
std::map<std::string, FileData> read_data(const Entry& root, const std::filesystem::path& folder,
                                          const Mesh& mesh, Definitions& definitions);

}  // namespace opflow
