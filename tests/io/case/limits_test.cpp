#include <fmt/core.h>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// `pattern` with {0} = 1, 2, ... `count`, and {1} one less.
std::string repeated(int count, const char* pattern) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(pattern), i, i - 1);
  return text;
}

std::string with_lets(const std::string& lets) { return wave_with("[let]", "[let]\n" + lets); }

}  // namespace

TEST_CASE("a file that is too large, or has no end, is refused") {
  check_refused(kWave + std::string(1 << 20, '#'), {}, {"wave.toml", "1048576 bytes"});
  CHECK_THROWS_WITH(load_case("/dev/zero"), says("device"));
  check_override("mesh.file=/dev/zero", {"--set mesh.file", "device"});
  check_override("data.a.file=/dev/zero", {"--set data.a", "device"});
}

TEST_CASE("deep nesting and long keys are refused") {
  const std::string deep = "a" + repeated(100'000, ".a");
  check_refused("[" + deep + "]", {}, {"more than 32 parts"});
  check_override(deep + "=1", {"KEY=VALUE"});
  check_refused("a = " + std::string(100'000, '['), {}, {"wave.toml:1:"});
  const std::string opening = "{{a" + repeated(30, ".a") + " = ";
  check_refused("a = " + repeated(250, opening.c_str()) + "1" + std::string(250, '}'), {}, {"256 bytes"});
  check_refused("[" + std::string(1000, 'a') + "]", {}, {"wave.toml:1: aaa", "256 bytes"});
  check_edit("p = \"mode\"", "p = '" + std::string(1000, 'a') + "'", {"initial.p", "256 bytes"});
}

TEST_CASE("too many values, members, components and characters are refused") {
  const std::string row = "a{0} = [" + repeated(1000, "0,") + "]\n";
  check_refused(with_lets(repeated(101, row.c_str())), {}, {"more than 100000 values"});
  check_refused(kWave + "[monitor]\n" + repeated(9001, "m{0} = 1\n"), {}, {"monitor", "9001 members"});
  check_refused(with_lets("a = [" + repeated(1001, "0,") + "]"), {}, {"let.a", "1001 members"});
  check_edit("\"u[2]\"", "'u[2]', 'a[64, 64]'", {"equation.fields[2]", "4096 components"});
  check_refused(with_lets("s = '0" + repeated(50'000, "+x") + "'"), {}, {"let.s", "100000 bytes"});
}

TEST_CASE("lets that share their work cost little, and those that multiply it are refused") {
  CHECK(value_of("a200", with_lets("a0 = 'c'\n" + repeated(200, "a{0} = '(a{1} + a{1} * a{1}) / 2'\n"))) ==
        1);
  check_refused(with_lets("a0 = 1\n" + repeated(100, "a{0} = '[a{1}, a{1}]'\n")), {"initial.p=a100"},
                {"let.a9", "too large"});

  const std::string matrices = "v = '[x" + repeated(63, ", x + {0}") + "]'\na0 = 'outer(v, v)'\n";
  check_refused(with_lets(matrices + repeated(50, "a{0} = 'dot(a{1}, a{1})'\n")), {"initial.p=trace(a50)"},
                {"initial.p", "250000 scalar operations"});
}

TEST_CASE("a long chain of lets that many keys use is refused") {
  const std::string chain = with_lets("a0 = 'p'\n" + repeated(2000, "a{0} = 'a{1} + 1'\n"));
  check_refused(chain + "[monitor]\n" + repeated(600, "m{0} = 'norm(a2000)'\n"), {},
                {"monitor.m", "1000000 terms"});
}
