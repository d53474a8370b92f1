#include <thread>

#include <sqlite3.h>

#include "results.hpp"

namespace opflow::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> values_of_attribute(const std::string& xml, const std::string& name) {
  const std::string opening = " " + name + "=\"";
  std::vector<std::string> values;
  for (std::size_t at = 0; (at = xml.find(opening, at)) != std::string::npos;) {
    at += opening.size();
    values.push_back(xml.substr(at, xml.find('"', at) - at));
  }
  return values;
}

/// Reads a copy, since opening a log after a kill repairs it.
std::vector<std::array<double, 3>> read_rows(const fs::path& folder) {
  const ScratchFolder copy;
  const std::string name = exists(folder / "log.sqlite") ? "log.sqlite" : "log-rank0.sqlite";
  for (const char* suffix : {"", "-wal", "-journal"})
    if (exists(folder / (name + suffix))) fs::copy(folder / (name + suffix), copy.path());
  sqlite3* log = nullptr;
  sqlite3_open_v2((copy.path() / name).c_str(), &log, SQLITE_OPEN_READWRITE, nullptr);
  sqlite3_stmt* query = nullptr;
  sqlite3_prepare_v2(log,
                     "select step, t_sim.value, mass.value from t_sim join mass using (step) "
                     "where (select * from pragma_integrity_check) = 'ok' order by step",
                     -1, &query, nullptr);
  std::vector<std::array<double, 3>> rows;
  while (sqlite3_step(query) == SQLITE_ROW)
    rows.push_back(
        {sqlite3_column_double(query, 0), sqlite3_column_double(query, 1), sqlite3_column_double(query, 2)});
  sqlite3_finalize(query);
  sqlite3_close(log);
  return rows;
}

}  // namespace

Results::Results(const fs::path& folder) : rows(read_rows(folder)) {
  const std::string list = contents(folder / "solution.pvd");
  REQUIRE(list.ends_with("</VTKFile>\n"));
  for (const std::string& time : values_of_attribute(list, "timestep")) times.push_back(std::stod(time));
  frames = values_of_attribute(list, "file");
  for (const std::string& frame : frames) {
    const std::string text = contents(folder / frame);
    REQUIRE(text.ends_with("</VTKFile>\n"));
    for (const std::string& piece : values_of_attribute(text, "Source"))
      REQUIRE(contents(folder / piece).ends_with("</VTKFile>\n"));
  }
  for (const fs::path& file : fs::directory_iterator(folder))
    if (file.extension() == ".h5" && file.stem().string().starts_with("checkpoint-"))
      checkpoints[std::stoi(file.stem().string().substr(11))] = file;

  REQUIRE_FALSE(checkpoints.empty());
  REQUIRE(std::ssize(rows) > newest_step());
  CHECK(rows.back()[0] == static_cast<double>(rows.size() - 1));  // No step is missing, or there twice.
}

void check_same_results(const fs::path& folder, const fs::path& expected) {
  const Results ours(folder), theirs(expected);
  REQUIRE(ours.times == theirs.times);
  for (std::size_t i = 0; i < ours.frames.size(); ++i)
    CHECK((contents(folder / ours.frames[i]) == contents(expected / theirs.frames[i])));
  CHECK(ours.rows == theirs.rows);
  CHECK((contents(ours.checkpoints.rbegin()->second) == contents(theirs.checkpoints.rbegin()->second)));
}

Command recorded_run(const std::string& folder, int steps, const std::vector<std::string>& more) {
  Command command{{"run", "case.toml", "--device", "host", "--set", "time.steps=" + std::to_string(steps),
                   "--set", "output={directory = '" + folder + "', every = 0.01, checkpoint_every = 0.02}"}};
  command.arguments.insert(command.arguments.end(), more.begin(), more.end());
  return command;
}

void await_checkpoint(const Process& process, const fs::path& folder, int step) {
  const std::string digits = std::to_string(step);
  const fs::path file = folder / ("checkpoint-" + std::string(8 - digits.size(), '0') + digits + ".h5");
  while (!exists(file) && process.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  REQUIRE(exists(file));
}

}  // namespace opflow::test
