// Runs the program as a user would.
#pragma once

#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace opflow::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// Standard output, of a command that must have succeeded.
  nlohmann::json json() const;
};

struct Command {
  std::vector<std::string> arguments;
  /// NAME=VALUE, added to this process's environment.
  std::vector<std::string> environment;
  bool stderr_is_terminal = false;
  /// If not 0, writes past this size fail.
  int most_file_bytes = 0;
  /// The words that go before the program.
  std::vector<std::string> launcher;
  std::string program = OPFLOW_PROGRAM;
};

std::string contents(const std::filesystem::path& path);

/// The program, started in `folder`.
class Process {
 public:
  Process(const std::filesystem::path& folder, const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it if it is still running.
  ~Process();

  void send(int signal) const;
  bool is_running() const;
  std::string errors_so_far() const { return contents(streams_.path() / "err"); }
  Outcome wait();

 private:
  ScratchFolder streams_;
  int terminal_ = -1;
  int id_ = 0;
};

/// A working directory with the case "case.toml" in it: advection around a ring of 8 elements.
class Workspace : public ScratchFolder {
 public:
  Workspace();
  Outcome opflow(std::vector<std::string> arguments, std::vector<std::string> environment = {}) const;
};

}  // namespace opflow::test
