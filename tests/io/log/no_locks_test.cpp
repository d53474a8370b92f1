// Logs on a file system without locks, or without shared maps.
#include <fcntl.h>
#include <sys/mman.h>

#include <opflow/core/base/files.hpp>

#include "logs.hpp"

using namespace opflow;

namespace {

/// While one lives, a system call fails for SQLite as it does on such a file system.
class FailingCall {
 public:
  FailingCall(const std::string& name, int error) {
    error_ = error;
    const auto call = name == "mmap" ? reinterpret_cast<sqlite3_syscall_ptr>(map)
                                     : reinterpret_cast<sqlite3_syscall_ptr>(control);
    REQUIRE(system_->xSetSystemCall(system_, name.c_str(), call) == SQLITE_OK);
  }
  FailingCall(const FailingCall&) = delete;
  FailingCall& operator=(const FailingCall&) = delete;
  ~FailingCall() { system_->xSetSystemCall(system_, nullptr, nullptr); }

  static inline int failures = 0;

 private:
  static void* map(void*, std::size_t, int, int, int, off_t) {
    ++failures;
    errno = error_;
    return MAP_FAILED;
  }
  /// SQLite needs it for nothing but locks.
  static int control(int, int, ...) {
    ++failures;
    errno = error_;
    return -1;
  }

  static inline int error_ = 0;
  sqlite3_vfs* system_ = sqlite3_vfs_find("unix");
};

}  // namespace

TEST_CASE("a log is written, read and resumed without locks or shared maps") {
  const auto [call, error] =
      GENERATE(table<std::string, int>({{"fcntl", ENOSYS}, {"fcntl", ENOLCK}, {"mmap", ENODEV}}));
  CAPTURE(call, error);
  const test::LogFolder folder, killed;
  const auto rows = [](const std::filesystem::path& log) { return LogReader(log).query("step").data.size(); };
  {
    const FailingCall failing(call, error);
    FailingCall::failures = 0;
    {
      LogManager log(folder.log);
      log.tick(0, 0);
      log.tick(1, 1);
      CHECK(rows(folder.log) == 2);
      log.tick(2, 2);
      std::filesystem::copy(folder.path(), killed.path());
    }
    CHECK(FailingCall::failures > 0);
    CHECK(rows(folder.log) == 3);
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

    CHECK(rows(killed.log) == 3);
    LogManager log(killed.log, {.resume = true});
    log.tick(2, 2);
    log.tick(3, 3);
  }
  CHECK(killed.steps("step") == "0 1 2 3");
  CHECK(test::Sql(killed.log)("pragma integrity_check") == "ok");
}
