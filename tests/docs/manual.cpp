#include <cstdlib>
#include <fstream>

#include <sys/wait.h>

#include "manual.hpp"

namespace opflow::test {
namespace {

std::string text_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Cuts `text` before each line that starts with `mark`.
std::vector<std::string> sections(const std::string& text, std::string_view mark) {
  std::vector<std::string> found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (found.empty() || line.starts_with(mark)) found.emplace_back();
    found.back() += line + '\n';
  }
  return found;
}

std::string single_spaced(const std::string& text) {
  std::istringstream words(text);
  std::string joined;
  for (std::string word; words >> word;) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

bool fits(std::string_view pattern, std::string_view text) {
  const std::size_t gap = pattern.find("...");
  if (gap == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  for (std::size_t end = gap; end <= text.size(); ++end)
    if (fits(pattern.substr(gap + 3), text.substr(end))) return true;
  return false;
}

}  // namespace

std::string block(const std::string& name) { return text_of(OPFLOW_BLOCKS "/" + name); }

std::string with_tables(const std::string& toml, const std::string& changes) {
  std::string kept;
  for (const std::string& table : sections(toml, "[")) {
    const std::string header = table.substr(0, table.find(']') + 1);
    if (!table.starts_with('[') || ('\n' + changes).find('\n' + header) == std::string::npos) kept += table;
  }
  return kept + changes;
}

void check_shown(const std::string& shown, const std::string& output) {
  INFO("the page shows\n" << shown << "\nand the output is\n" << output);
  CHECK(fits(single_spaced(shown), single_spaced(output)));
}

double number_after(const std::string& label, const std::string& text) {
  const std::size_t at = text.rfind(label);
  if (at == std::string::npos) FAIL("there is no '" << label << "' in\n" << text);
  return std::stod(text.substr(at + label.size()));
}

double error_of(const std::string& field, const std::string& summary) {
  std::istringstream row(summary.substr(summary.find('\n' + field + ' ')));
  std::string name;
  double size = 0, error = 0;
  REQUIRE(row >> name >> size >> error);
  return error;
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    if (const double difference = std::abs(a[i] - b[i]); std::isnan(difference) || difference > largest)
      largest = difference;
  return largest;
}

double norm_in(const State& state, const Expr& e) { return state.evaluate(norm(e)).value(); }

std::string square_msh() {
  return "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
         "$PhysicalNames\n5\n1 1 \"inlet\"\n1 2 \"outlet\"\n1 3 \"wall\"\n2 4 \"glass\"\n2 5 \"air\"\n"
         "$EndPhysicalNames\n"
         "$Nodes\n4\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n$EndNodes\n"
         "$Elements\n6\n1 1 2 1 1 4 1\n2 1 2 2 2 2 3\n3 1 2 3 3 1 2\n4 1 2 3 3 3 4\n"
         "5 2 2 4 1 1 2 3\n6 2 2 5 2 1 3 4\n$EndElements\n"
         "$NodeData\n1\n\"sound speed\"\n1\n0\n3\n0\n1\n4\n1 1\n2 2\n3 2\n4 1\n$EndNodeData\n";
}

Desk::Desk() {
  std::filesystem::current_path(path());
  setenv("OPFLOW_DEVICE", "host", 1);
}

Desk::~Desk() {
  std::cout.rdbuf(earlier_output_);
  std::error_code ignored;
  std::filesystem::current_path(earlier_folder_, ignored);
}

std::string Desk::shell(const std::string& command, int status) const {
  write(".command", "PATH='" OPFLOW_BUILD "':$PATH\n" + command);
  const int end = std::system("sh .command >.output 2>&1");
  std::string output = text_of(path() / ".output");
  INFO(command << '\n' << output);
  REQUIRE((WIFEXITED(end) ? WEXITSTATUS(end) : -1) == status);
  return output;
}

std::vector<std::string> Desk::follow(const std::string& name) const {
  std::vector<std::string> outputs;
  for (const std::string& step : sections(block(name), "$ ")) {
    const std::size_t end = step.find('\n');
    const std::string shown = step.substr(end + 1);
    outputs.push_back(shell(step.substr(2, end - 2), shown.starts_with("error:") ? 2 : 0));
    if (!shown.empty()) check_shown(shown, outputs.back());
  }
  return outputs;
}

Simulation Desk::run(const std::string& toml, const std::vector<std::string>& overrides) const {
  Simulation simulation(load_case(write("case.toml", toml), overrides));
  simulation.run({.overwrite = true});
  return simulation;
}

}  // namespace opflow::test
