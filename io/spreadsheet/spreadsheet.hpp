// Tables and lists of stations, from the text files that spreadsheets save. docs/sources.md has the rules.
// A file that cannot be read for certain is an InputError that names the row. Rank 0 reads. Collective.
#pragma once

#include <filesystem>

#include <opflow/solver/sample.hpp>
#include <opflow/solver/table.hpp>

OPFLOW_BEGIN_API

/// Interpolates the file's second column over its first.
Expr table(const std::filesystem::path& file, const Arg& at, const Communicator& ranks = {});

/// A row for each point. Columns go by the headers x, y and z, or else by their order. One may have names.
Stations read_stations(const std::filesystem::path& file, int dimension, const Communicator& ranks = {});

OPFLOW_END_API
