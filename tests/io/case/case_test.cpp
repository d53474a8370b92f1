#include <fmt/core.h>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const std::string kTriangle = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
3
1 0 0 0
2 3 0 0
3 0 2 0
$EndNodes
$Elements
1
1 2 0 1 2 3
$EndElements
)";

}  // namespace

TEST_CASE("keys that are left out take their defaults") {
  const Case::Impl problem = load(wave_with("dt = 0.01\n", ""));
  CHECK(problem.precision == DType::Float64);
  CHECK(problem.method.name() == "lsrk4");
  CHECK(std::get<AutomaticStep>(problem.step_size).cfl == 0.5);
  CHECK(problem.mesh.measure() == Approx(1));
  CHECK(problem.mesh.periodic_pairs() == 0);
  CHECK_FALSE(problem.output.directory);
  CHECK(problem.output.monitor_every == 1);
}

TEST_CASE("each key reaches its part of the case") {
  const Case::Impl problem =
      load(kWave + "stepper = 'ssprk3'\n[output]\ndirectory = 'é d'\nevery = 2\nmonitor_every = 7",
           {"mesh.box={cells = [3, 2], lower = [-1, 0], upper = [2, 0.5], periodic = [true, false]}",
            "mesh.precision=float32", "parameters.c=2.5", "time.steps=1e3"});
  CHECK(problem.mesh.element_count() == 12);
  CHECK(problem.mesh.measure() == Approx(1.5));
  CHECK(problem.mesh.periodic_pairs() == 2);
  CHECK(problem.order == 2);
  CHECK(problem.precision == DType::Float32);
  CHECK(problem.parameters.at("c").value() == 2.5);
  CHECK(problem.method.name() == "ssprk3");
  CHECK(std::get<double>(problem.step_size) == 0.01);
  CHECK(std::get<Steps>(problem.until).count == 1000);
  CHECK(problem.output.directory.value().string() == "é d");
  CHECK(problem.output.every.value() == 2);
  CHECK(problem.output.monitor_every == 7);
}

TEST_CASE("an override removes the alternative of its key") {
  const Case::Impl automatic = load(kWave, {"time.cfl=0.25", "time.end=3"});
  CHECK(std::get<AutomaticStep>(automatic.step_size).cfl == 0.25);
  CHECK(std::get<double>(automatic.until) == 3);

  const Case::Impl fixed = load(kWave, {"time.cfl=0.25", "time.end=3", "time.dt=0.5", "time.steps=4"});
  CHECK(std::get<double>(fixed.step_size) == 0.5);
  CHECK(std::get<Steps>(fixed.until).count == 4);

  const std::string from_file = wave_with("box = { cells = [2, 2] }", "file = 'absent.msh'");
  CHECK(load(from_file, {"mesh.box.cells=[3, 1]"}).mesh.element_count() == 6);
}

TEST_CASE("an override does not drop a value to make a table of it") {
  check_refused(kWave, {"output.fields=['mode']", "output.fields.a=p"}, {"--set output.fields.a", "lost"});
  check_refused(kWave, {"boundary.xmin=exact", "boundary.xmin.p=0"}, {"--set boundary.xmin.p", "lost"});
  check_override("mesh.order.x=1", {"'mesh.order' is not a table"});
}

TEST_CASE("an override of a path takes a number or a date as a name") {
  for (const std::string name : {"2024", "1.50", "2024-01-02", "true"})
    CHECK(load(kWave, {"output.directory=" + name}).output.directory == name);
}

TEST_CASE("an override is a TOML value, or else a string") {
  CHECK(value_of("a", kWave, {"let.a=0x10"}) == 16);
  CHECK(value_of("a", kWave, {"let.a = 1/2"}) == 0.5);
  CHECK(value_of("a", kWave, {"\"let\".'a'=\"2^3\""}) == 8);
  CHECK(value_of("a[1]", kWave, {"let.a=[1, 2]"}) == 2);
  CHECK(value_of("a[1]", kWave, {"let.a=[c, 3 * c]"}) == 3);
  CHECK(value_of("where(c == 1, 5, 6)", kWave) == 5);
}

TEST_CASE("paths in the file start at its folder, and paths in overrides at the working directory") {
  const ScratchFolder folder;
  const auto mesh = folder.write("a triangle.msh", kTriangle);
  const auto file =
      folder.write("wave.toml", wave_with("box = { cells = [2, 2] }", "file = 'a triangle.msh'"));
  CHECK(load_case(file).mesh().measure() == Approx(3));
  CHECK(load(kWave, {"mesh.file=" + std::filesystem::relative(mesh).string()}).mesh.measure() == Approx(3));
  CHECK_THROWS_WITH(load_case(file, {"mesh.file=a triangle.msh"}), says("--set mesh.file: a triangle.msh"));
}

TEST_CASE("a byte-order mark and CRLF line ends change nothing") {
  const std::string plain = wave_with("\"c * u\"", "\"\"\"c\n  * u\"\"\"");
  std::string windows = "\xef\xbb\xbf";
  for (const char c : plain) windows += c == '\n' ? "\r\n" : std::string(1, c);
  CHECK((load(windows).law.flux == load(kWave).law.flux));
  CHECK_THROWS_WITH(load(windows + "oops = 1\r\n"), says("wave.toml:28: time.oops"));
}

TEST_CASE("a power may be written with two stars, and names may have accents") {
  const std::string text =
      wave_with("[let]", "[let]\n\"célérité\" = '2**3**2'") + "[monitor]\n'à' = 'célérité'";
  CHECK(on_host(text).measure().monitor == Measurements::Figures{{"à", 512}});
}

TEST_CASE("dots in strings and comments do not count as parts of a key") {
  const std::string dots(100, '.');
  const std::string text =
      fmt::format("{0}# it's {1}\n[output]\ndirectory = \"\"\"\\\"\"\"{1}\"\"\"\" #{1}", kWave, dots);
  CHECK(load(text).output.directory.value().string() == "\"\"\"" + dots + "\"");
}

TEST_CASE("TOML numbers and arrays are expressions") {
  const std::string text = wave_with("[let]", "[let]\nrho = 1\nm = [[1, 2.5], ['3 * c', 4]]\nd = 3");
  CHECK(value_of("rho^1.4", text) == 1);
  CHECK(value_of("rho / 2", text) == 0.5);
  CHECK(value_of("m[0][1] * m[1][0]", text) == 7.5);
  CHECK(value_of("trace(identity(d))", text) == 3);
}

TEST_CASE("lets come in any order, and a chain of them may be long") {
  constexpr int kLength = 30'000;
  std::string lets = "[let]\n";
  for (int i = kLength; i > 0; --i) lets += fmt::format("a{} = 'a{} + 1'\n", i, i - 1);
  CHECK(value_of(fmt::format("a{}", kLength), wave_with("[let]", lets + "a0 = 0")) == kLength);
  CHECK_THROWS_WITH(load(wave_with("[let]", lets + fmt::format("a0 = 'a{}'", kLength))),
                    says("let.a29993 -> ... -> let.a7"));
}

TEST_CASE("a let may use jump while boundary states use other lets") {
  const Overrides with_lets{"let.mirrored=u - 2 * dot(u, n) * n", "boundary.default.u=mirrored",
                            "let.slip=dot(n, jump(u))", "initial.u=[x, 0]"};
  // Only at x = 1 is there a normal velocity, which the mirror doubles.
  CHECK(value_of("integral(lift(slip))", kWave, with_lets) == Approx(2));
}

TEST_CASE("an initial value defaults to the exact one, and a scalar fills a vector") {
  const Measurements measured =
      on_host(wave_with("p = \"mode\"\nu = [0, 0]", "u = 2\n[exact]\np = '3 + t'\nu = [2, 6]")).measure();
  CHECK(measured.norm.at(0).second == Approx(3));
  CHECK(measured.norm.at(1).second == Approx(std::sqrt(8.0)));
  CHECK(measured.error.at(0).second == 0);
  CHECK(measured.error.at(1).second == Approx(4));
}

TEST_CASE("monitors keep their order and have a namespace of their own") {
  const auto monitors = on_host(kWave + "[monitor]\nx = 1\nnorm = 2\nc = '3 * c'").measure().monitor;
  CHECK(monitors == Measurements::Figures{{"x", 1}, {"norm", 2}, {"c", 3}});
}

TEST_CASE("a real number may be a formula of numbers") {
  const Overrides formulas{"mesh.box.upper=['2 * pi', 'sqrt(1/4)']", "parameters.c=1/3", "time.end=.5"};
  CHECK(value_of("c", kWave, formulas) == 1.0 / 3);
  const Case::Impl problem = load(kWave, formulas);
  CHECK(problem.mesh.measure() == Approx(M_PI).epsilon(1e-14));
  CHECK(std::get<double>(problem.until) == 0.5);
  CHECK(std::get<double>(load(kWave, {"time.end=where(pi > 3, 1, 2) / 4"}).until) == 0.25);
  check_override("time.end=2 * c", {"--set time.end", "formula of numbers"});
}
