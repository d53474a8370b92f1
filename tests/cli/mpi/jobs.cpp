#include <cstdio>

#include <hdf5.h>

#include "jobs.hpp"

namespace opflow::test {
namespace {

namespace fs = std::filesystem;

herr_t append_field(hid_t group, const char* name, const H5L_info_t*, void* list) {
  auto& values = *static_cast<std::vector<double>*>(list);
  const hid_t field = H5Dopen2(group, name, H5P_DEFAULT), space = H5Dget_space(field);
  const std::size_t start = values.size();
  values.resize(start + H5Sget_simple_extent_npoints(space));
  const herr_t status = H5Dread(field, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &values[start]);
  for (const hid_t id : {space, field}) H5Idec_ref(id);
  return status;
}

fs::path newest_in(const fs::path& folder) {
  fs::path newest;
  for (const fs::path& file : fs::directory_iterator(folder))
    if (file.extension() == ".h5") newest = std::max(newest, file);
  return newest;
}

}  // namespace

bool has_mpi() {
  const bool has_launcher = !std::string_view(OPFLOW_MPIEXEC).empty();
  if (!has_launcher) std::puts("skipped: opflow was built without MPI");
  return has_launcher;
}

Command on_ranks(int ranks, Command command, const std::string& prelude) {
  if (ranks == 0) return command;
  command.environment.emplace_back("MPIEXEC_TIMEOUT=120");
  command.environment.emplace_back("OMPI_MCA_odls_base_sigkill_timeout=0");  // Or each failure takes 2 s.
  const std::string script = "RANK=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n" + prelude + "\nexec \"$@\"";
  command.launcher = {OPFLOW_MPIEXEC, "-n", std::to_string(ranks), "sh", "-c", script, "sh"};
  return command;
}

Outcome launch(const ScratchFolder& here, int ranks, Command command, const std::string& prelude) {
  return Process(here.path(), on_ranks(ranks, std::move(command), prelude)).wait();
}

std::vector<double> saved_values(const fs::path& checkpoint) {
  std::vector<double> values;
  const hid_t file = H5Fopen(checkpoint.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  REQUIRE(H5Literate_by_name(file, "fields", H5_INDEX_NAME, H5_ITER_INC, nullptr, append_field, &values,
                             H5P_DEFAULT) >= 0);
  H5Fclose(file);
  return values;
}

void check_same_state(const fs::path& folder, const fs::path& expected) {
  REQUIRE(newest_in(folder).filename() == newest_in(expected).filename());
  const std::vector<double> ours = saved_values(newest_in(folder)),
                            theirs = saved_values(newest_in(expected));
  REQUIRE(ours.size() == theirs.size());
  double largest = 0, difference = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    largest = std::max(largest, std::abs(theirs[i]));
    difference = std::isnan(ours[i]) ? HUGE_VAL : std::max(difference, std::abs(ours[i] - theirs[i]));
  }
  CHECK(difference < 1e-12 * largest);
}

void check_close_results(const fs::path& folder, const fs::path& expected) {
  const Results ours(folder), theirs(expected);
  CHECK(ours.times == theirs.times);
  REQUIRE(ours.rows.size() == theirs.rows.size());
  for (std::size_t row = 0; row < ours.rows.size(); ++row)
    for (std::size_t column = 0; column < 3; ++column)
      REQUIRE(ours.rows[row][column] == Approx(theirs.rows[row][column]).epsilon(1e-12));
  check_same_state(folder, expected);
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void check_fails(const Outcome& outcome, int status, const std::string& cause) {
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK(occurrences(outcome.err, "error: ") == 1);
  CHECK(occurrences(outcome.err, cause) == 1);
  CHECK_THAT(outcome.out, !says("norm"));
}

}  // namespace opflow::test
