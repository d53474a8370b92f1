#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "python.hpp"

namespace opflow::test {
namespace {

std::string shell_word(const std::string& text) {
  std::string word = " '";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace

bool has_python() {
  if (std::filesystem::exists(OPFLOW_PYTHON)) return true;
  std::puts("skipped: there is no " OPFLOW_PYTHON ", which scripts/test makes");
  return false;
}

std::string run_python(const std::string& script, const std::vector<std::string>& arguments) {
  std::string command = shell_word(OPFLOW_PYTHON) + shell_word(SOURCE_DIR "/tests/" + script);
  for (const std::string& argument : arguments) command += shell_word(argument);
  std::FILE* pipe = popen(command.c_str(), "r");
  if (!pipe) throw std::runtime_error("cannot start" + command);
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error("failed:" + command + "\n" + output);
  return output;
}

}  // namespace opflow::test
