// Logs after a kill or a full disk, and files that are no logs.
#include <csignal>
#include <random>
#include <thread>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opflow/core/base/files.hpp>

#include "logs.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using test::LogFolder;
using test::Sql;
namespace fs = std::filesystem;

namespace {

void write_log(const fs::path& path, int steps, bool resume = false) {
  LogManager log(path, {.resume = resume});
  for (int step = 0; step <= steps; ++step) log.tick(step, step);
}

/// A process that logs until it fails or is killed, and reports each step that it has committed.
class Writer {
 public:
  static constexpr int kToldOfFullDisk = 7;

  explicit Writer(const fs::path& path, rlim_t largest_file = RLIM_INFINITY) {
    REQUIRE(pipe(pipe_.data()) == 0);
    id_ = fork();
    REQUIRE(id_ >= 0);
    if (id_ == 0) _exit(run(path, largest_file));
    close(pipe_[1]);
  }

  /// Waits for the next report. False if the process has ended.
  bool next_commit() { return read(pipe_[0], &committed, sizeof committed) > 0; }
  void kill() const { ::kill(id_, SIGKILL); }

  int wait() {
    while (next_commit()) continue;
    close(pipe_[0]);
    int status = 0;
    waitpid(id_, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::int64_t committed = -1;

 private:
  int run(const fs::path& path, rlim_t largest_file) const {
    const rlimit limit{largest_file, largest_file};
    std::signal(SIGXFSZ, SIG_IGN);
    if (largest_file != RLIM_INFINITY) setrlimit(RLIMIT_FSIZE, &limit);
    try {
      LogManager log(path);
      for (std::int64_t step = 0; step < 1'000'000; ++step) {
        log.tick(step, static_cast<double>(step));
        if (step % 200 != 0) continue;
        log.commit();
        if (write(pipe_[1], &step, sizeof step) < 0) break;
      }
    } catch (const RunError& error) {
      const std::string message = error.what();
      if (message.starts_with(path.string()) && message.ends_with("free space")) return kToldOfFullDisk;
    } catch (...) {
      return 1;
    }
    return 0;
  }

  std::array<int, 2> pipe_{};
  int id_ = 0;
};

/// The log has whole steps without gaps, all that were committed among them, and can be resumed.
void check_intact(const LogFolder& folder, std::int64_t committed) {
  if (committed < 0 && !fs::exists(folder.log)) return;
  const LogReader log(folder.log);
  const auto steps = log.query("step").data;
  const std::int64_t last = std::ssize(steps) - 1;
  CHECK(last >= committed);
  CHECK((steps.empty() || steps.back().first == last));
  CHECK(std::ssize(log.query("dt + t_log + memory_usage_hwm").data) == std::max<std::int64_t>(last, 0));
  CHECK(Sql(folder.log)("pragma integrity_check") == "ok");
  write_log(folder.log, 2, /*resume=*/true);
  CHECK(folder.steps("step") == "0 1 2");
}

void read_all(const LogReader& log) {
  for (const Quantity& quantity : log.quantities()) log.query(quantity.name + ".max");
  log.warnings();
}

}  // namespace

TEST_CASE("a log is intact after a kill at any moment") {
  const int seed = GENERATE(range(0, test::seeds(12)));
  const LogFolder folder;
  Writer writer(folder.log);
  for (int i = 0; i < seed % 3; ++i) REQUIRE(writer.next_commit());
  std::this_thread::sleep_for(std::chrono::microseconds(std::mt19937(seed)() % 10'000));
  writer.kill();
  CHECK(writer.wait() == -1);
  check_intact(folder, writer.committed);
}

TEST_CASE("a full disk is an error that names the log, which stays intact") {
  const rlim_t kilobytes = GENERATE(8, 90, 300, 600);
  CAPTURE(kilobytes);
  const LogFolder folder;
  Writer writer(folder.log, 1024 * kilobytes);
  CHECK(writer.wait() == Writer::kToldOfFullDisk);
  CHECK((kilobytes < 600 || writer.committed > 0));
  CHECK((fs::exists(folder.log) || fs::is_empty(folder.path())));
  check_intact(folder, writer.committed);
}

TEST_CASE("a new log inherits nothing from the side files of a removed one") {
  const LogFolder folder;
  Writer writer(folder.log);
  REQUIRE((writer.next_commit() && writer.next_commit()));
  writer.kill();
  writer.wait();
  REQUIRE(fs::file_size(folder.path() / "log.sqlite-wal") > 0);
  fs::remove(folder.log);
  write_log(folder.log, 1);
  CHECK(folder.steps("step") == "0 1");
}

TEST_CASE("reading leaves the folder as it was") {
  const LogFolder folder;
  write_log(folder.log, 3);
  const std::string before = read_file(folder.log);
  read_all(LogReader(folder.log));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
  CHECK((read_file(folder.log) == before));

  fs::permissions(folder.path(), fs::perms::owner_write, fs::perm_options::remove);
  CHECK_NOTHROW(read_all(LogReader(folder.log)));
  fs::permissions(folder.path(), fs::perms::owner_write, fs::perm_options::add);
}

TEST_CASE("what is no log is refused, with the file named") {
  const LogFolder folder;
  write_log(folder.log, 3);
  const std::string whole = read_file(folder.log);
  for (const fs::path& path :
       {fs::path("/dev/null"), folder.path() / "missing", folder.write("empty", ""),
        folder.write("text", "step,value\n0,1\n"), folder.write("cut", whole.substr(0, whole.size() / 2))})
    CHECK_THROWS_WITH(LogReader(path), says(path.string() + ": ") && says("hint"));
  CHECK(!fs::exists(folder.path() / "missing"));
}

TEST_CASE("a log of a newer version, or with SQL in place of data, is refused") {
  const auto [change, cause] = GENERATE(table<std::string, std::string>({
      {"update constants set value = x'80024B032E' where name = 'opflow_log_version'", "is 3"},
      {"update constants set value = x'80024B052E' where name = 'schema_version'", "newer opflow"},
      {"create table runs (id)", "gathered"},
      {"drop table dt", "no table 'dt'"},
      {"update dt set value = 'fast' where step = 1", "row 2 of 'dt'"},
      {"drop table dt; create view dt as with recursive endless(step) as "
       "(select 0 union all select step + 1 from endless) select step, 0 rank, 0 value from endless",
       "no table 'dt'"},
      {"drop table dt; create table dt (step, rank, value as (step + 1))", "computed column"},
      {"drop table warnings; create table warnings as select step from step; "
       "alter table warnings add message default '" +
           std::string(10'000, 'x') + "'",
       "more than the file can hold"},
      {"insert into quantities (name) values ('a' || char(27))", "control character"},
  }));
  const LogFolder folder;
  write_log(folder.log, 100);
  Sql(folder.log)("begin; " + change + "; commit");
  CHECK_THROWS_WITH(read_all(LogReader(folder.log)), says(cause));
}

TEST_CASE("a log with changed bytes is read or refused") {
  const LogFolder folder;
  write_log(folder.log, 500);
  const std::string whole = read_file(folder.log);
  CHECK(LogReader::from_bytes(whole).query("step").data.size() == 501);
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < test::seeds(60); ++i) {
    std::string bytes = whole;
    for (int j = 0; j < 40; ++j) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      LogReader::from_bytes(bytes).query("dt * step");
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}
