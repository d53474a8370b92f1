// Runs the program under an MPI launcher.
#pragma once

#include "../results.hpp"

namespace opflow::test {

/// If not, says that the test is skipped.
bool has_mpi();

inline std::string example(const std::string& file) { return OPFLOW_EXAMPLE_CASES "/" + file; }

/// `command` on so many ranks; on 0, without a launcher. Each rank first runs `prelude` in a shell, in which
/// $RANK is its number. A job that hangs is ended after two minutes.
Command on_ranks(int ranks, Command command, const std::string& prelude = {});
Outcome launch(const ScratchFolder& here, int ranks, Command command, const std::string& prelude = {});

/// The values of all fields in a checkpoint, as the HDF5 library reads them.
std::vector<double> saved_values(const std::filesystem::path& checkpoint);
/// Whether the newest checkpoints in two folders agree at every node, to 1e-12 of the largest value.
void check_same_state(const std::filesystem::path& folder, const std::filesystem::path& expected);
/// The same, and whether the folders have the same times of frames and the same log.
void check_close_results(const std::filesystem::path& folder, const std::filesystem::path& expected);

int occurrences(const std::string& text, const std::string& part);
/// Whether a job ended with that status and one error, which has `cause` in it.
void check_fails(const Outcome& outcome, int status, const std::string& cause);

}  // namespace opflow::test
