#include "program.hpp"

using namespace opflow::test;

namespace {

/// The solution is a polynomial that the elements hold, so only the solver's error is left.
const std::string kRod = R"toml(
mesh = { box = { cells = [3, 3] }, order = 2 }
equation.model = "poisson"
model.source = 2
boundary = { xmin = "dirichlet", xmax = "dirichlet", default = "neumann" }
exact.u = "x * (1 - x)"
steady = { solver = "cg", tolerance = 1e-11 }
monitor.total = "integral(u)"
output.directory = "out"
)toml";

struct Rod : Workspace {
  Rod() { write("rod.toml", kRod); }

  Outcome operator()(const std::string& command, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {command, "rod.toml", "--device", "host"});
    return opflow(options);
  }
};

}  // namespace

TEST_CASE("a steady run reports its solve, and writes the solution and the history") {
  const Rod rod;
  const auto run = rod("run", {"--json"}).json();
  const int iterations = run.at("iterations");
  CHECK(iterations > 2);  // It did not start from the exact solution.
  CHECK((run.at("solver") == "cg" && run.at("preconditioner") == "multigrid"));
  CHECK(run.at("residual").get<double>() <= 1e-11);
  CHECK(run.at("error").at("u").get<double>() < 1e-11);
  CHECK(run.at("monitor").at("total").get<double>() == Approx(1.0 / 6));

  const auto history = rod.opflow({"log", "out/log.sqlite", "residual", "--json"}).json().at("data");
  REQUIRE(std::ssize(history) == iterations + 1);
  CHECK(history.front().at(1).get<double>() == Approx(1));
  CHECK(history.back().at(1) == run.at("residual"));
  CHECK(rod.opflow({"log", "out/log.sqlite", "total", "--json"}).json().at("data") ==
        nlohmann::json{{iterations, run.at("monitor").at("total")}});
  CHECK_THAT(contents(rod.path() / "out/solution.pvd"), says(".vtu"));

  const Outcome again =
      rod("run", {"--set", "data.earlier={file = 'out/checkpoint-00000000.h5', name = 'u'}", "--set",
                  "initial.u=earlier", "--set", "output={}", "--set", "steady.tolerance=1e-10"});
  CHECK_THAT(again.out, says("a residual of") && says("in 0 iterations") && says("cg with multigrid"));
  CHECK_THAT(rod("explain").out, says("for the rates"));
}

TEST_CASE("a steady run that fails leaves the earlier output") {
  const Rod rod;
  REQUIRE(rod("run").status == 0);
  const std::string log = contents(rod.path() / "out/log.sqlite");
  const auto check_fails = [&](const std::vector<std::string>& options, int status,
                               const std::string& cause) {
    const Outcome outcome = rod("run", options);
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, says(cause) && says("hint: ") && !says(".cpp"));
    CHECK(contents(rod.path() / "out/log.sqlite") == log);
  };
  check_fails({}, 2, "--overwrite");
  check_fails({"--restart"}, 2, "no run to continue");
  check_fails({"--overwrite", "--set", "steady.max_iterations=3"}, 1, "residual");
  check_fails({"--overwrite", "--set", "model.source=9 * exp(u)"}, 1, "no steady state");
  check_fails({"--overwrite", "--set", "after_stage.u=u"}, 2, "no stages");
  CHECK(rod("run", {"--overwrite", "--set", "time.steps=2", "--json"}).json().at("steps") == 2);
}

TEST_CASE("an empty condition is refused where it would leave steady diffusion open") {
  const Rod rod;
  const Outcome open = rod("run", {"--set", "boundary={xmin = 'dirichlet', default = {}}"});
  CHECK(open.status == 2);
  CHECK_THAT(open.err, says("neither a value nor a flux") && says("viscous_flux.u = 0"));
  // Here no face is left for it.
  CHECK(rod("run", {"--set", "mesh.box.periodic=[false, true]", "--set",
                    "boundary={xmin = 'dirichlet', xmax = 'dirichlet', default = {}}"})
            .status == 0);
}
