#include <array>
#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.hpp"

namespace opflow::test {
namespace {

int open_terminal() {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  return terminal;
}

std::string drain(int terminal) {
  std::string text;
  std::array<char, 256> chunk{};
  for (ssize_t size = 0; (size = read(terminal, chunk.data(), chunk.size())) > 0;)
    text.append(chunk.data(), size);
  close(terminal);
  return text;
}

}  // namespace

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

nlohmann::json Outcome::json() const {
  INFO(err);
  REQUIRE(status == 0);
  return nlohmann::json::parse(out);
}

Process::Process(const std::filesystem::path& folder, const Command& command) {
  std::vector<std::string> words{"env", "--chdir", folder};
  words.insert(words.end(), command.environment.begin(), command.environment.end());
  if (command.most_file_bytes > 0)
    words.insert(words.end(), {"prlimit", "--fsize=" + std::to_string(command.most_file_bytes)});
  words.insert(words.end(), command.launcher.begin(), command.launcher.end());
  words.push_back(command.program);
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  if (command.stderr_is_terminal) terminal_ = open_terminal();
  const std::string out = streams_.path() / "out";
  const std::string err = terminal_ >= 0 ? ptsname(terminal_) : streams_.path() / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT | O_NOCTTY, 0600);
  const int error = posix_spawnp(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
}

Process::~Process() {
  if (id_ != 0 && kill(id_, SIGKILL) == 0) waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const { REQUIRE((id_ != 0 && kill(id_, signal) == 0)); }

bool Process::is_running() const {
  siginfo_t end{};
  return waitid(P_PID, id_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0;
}

Outcome Process::wait() {
  const std::string shown = terminal_ >= 0 ? drain(terminal_) : "";
  int status = 0;
  REQUIRE(waitpid(id_, &status, 0) == id_);
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(streams_.path() / "out"),
          shown + errors_so_far()};
}

Workspace::Workspace() {
  write("case.toml", R"toml(
mesh = { box = { cells = [8], periodic = true }, order = 5 }
parameters.speed = 1
equation = { fields = ["u"], flux.u = "speed * u", wave_speed = "abs(speed)" }
exact.u = "2 + sin(2 * pi * (x - speed * t))"
time = { dt = 0.002, steps = 50 }
monitor.mass = "integral(u)"
)toml");
}

Outcome Workspace::opflow(std::vector<std::string> arguments, std::vector<std::string> environment) const {
  return Process(path(), {std::move(arguments), std::move(environment)}).wait();
}

}  // namespace opflow::test
