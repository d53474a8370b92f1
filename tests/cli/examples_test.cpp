#include <cmath>
#include <numbers>

#include "program.hpp"

using namespace opflow::test;

namespace {

const std::filesystem::path kExamples = OPFLOW_EXAMPLE_CASES;

nlohmann::json run(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   const std::string& device = "host") {
  std::vector<std::string> arguments{"run", file, "--json", "--device", device};
  for (const std::string& assignment : overrides) arguments.insert(arguments.end(), {"--set", assignment});
  return Workspace().opflow(arguments).json();
}

}  // namespace

TEST_CASE("every example case takes a few steps, or is solved at a low order") {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kExamples)) {
    if (entry.path().extension() != ".toml") continue;
    CAPTURE(entry.path());
    const bool is_steady = contents(entry.path()).find("[time]") == std::string::npos;
    std::vector<std::string> shortened{is_steady ? "mesh.order=1" : "time.steps=3"};
    if (contents(entry.path()).find("wants a GPU") != std::string::npos)
      shortened.emplace_back("mesh.box.cells=[2, 2, 2]");
    const auto summary = run(entry.path(), shortened);
    CHECK(summary.at(is_steady ? "iterations" : "steps") >= (is_steady ? 1 : 3));
    for (const auto& norm : summary.at("norm")) CHECK(norm.is_number());
    ++cases;
  }
  CHECK(cases > 10);
}

TEST_CASE("Bratu's square, the beam and the cavity have the values of theory, with no solver keys") {
  // Boyd, Journal of Scientific Computing 1 (1986).
  const auto bratu = run(kExamples / "bratu.toml", {"mesh.box.cells=[4, 4]"});
  CHECK(bratu.at("monitor").at("centre").get<double>() == Approx(0.7971).margin(1e-4));
  CHECK(bratu.at("newton_steps") <= 6);

  // 3 rho g L^4 / (2 E h^2) leaves out the shear and the clamp, which are about a percent.
  const auto beam = run(kExamples / "beam.toml", {"mesh.box.cells=[10, 1, 1]", "output={}"});
  CHECK(beam.at("monitor").at("tip").get<double>() ==
        Approx(-1.5 * 7850 * 9.81 / (2e11 * 0.0025)).epsilon(0.015));

  const auto found = run(kExamples / "cavity_modes.toml", {"mesh.order=3"}).at("eigenvalues");
  const std::vector<double> zeros{3.83170597, 3.83170597, 5.13562230, 5.13562230, 5.52007811, 2.40482556};
  REQUIRE(found.size() == zeros.size());
  for (std::size_t k = 0; k < zeros.size(); ++k)
    CHECK(std::hypot(found[k][0].get<double>(), found[k][1].get<double>() - zeros[k]) < 1e-3);
}

TEST_CASE("Couette flow settles on its exact velocity and temperature") {
  const auto errors =
      run(kExamples / "couette.toml", {"mesh.box.cells=[1, 1]", "time.cfl=0.9", "output={}"}).at("monitor");
  // Friction raises the temperature by 0.026.
  CHECK(errors.at("velocity_error").get<double>() < 5e-5);
  CHECK(errors.at("temperature_error").get<double>() < 5e-5);
}

TEST_CASE("the split form of Burgers' equation keeps its energy after the wave has broken") {
  const auto broken = run(kExamples / "split_form.toml", {"time.end=0.2"});
  // Half the mean of (1/4 + sin)².
  CHECK(broken.at("monitor").at("energy") == Approx((1.0 / 16 + 0.5) / 2).epsilon(1e-7));
}

TEST_CASE("the cylinder in its layer of quadrilaterals feels Archimedes' force") {
  const auto mesh = Workspace().opflow({"mesh", kExamples / "boundary_layer.msh", "--json"}).json();
  CHECK(mesh.at("elements_by_shape").at("quadrilateral") == 16 * 3);

  const auto at_rest = run(kExamples / "boundary_layer.toml",
                           {"initial={rho=1, u=0, p='200 - x'}", "time={dt=1e-12, steps=1}", "output={}"});
  // Twice the cylinder's area, which 16 cubic arcs enclose to 2e-5 of it.
  CHECK(at_rest.at("monitor").at("drag_coefficient") == Approx(std::numbers::pi / 2).epsilon(5e-5));
}

TEST_CASE("the cylinder has the published drag", "[.drag]") {
  const auto summary = run(kExamples / "boundary_layer.toml", {"output={}"}, "0");
  // Without compressibility, Fornberg (1980) has 1.50, and Dennis and Chang (1970) have 1.52.
  CHECK(summary.at("monitor").at("drag_coefficient").get<double>() == Approx(1.51).epsilon(0.02));
}

TEST_CASE("Fisher's front converges at one above the order, and travels at its exact speed") {
  const auto on_cells = [](const std::string& cells) {
    return run(kExamples / "fisher.toml", {"mesh.box.cells=[" + cells + "]", "output={}"}).at("monitor");
  };
  const auto coarse = on_cells("20"), fine = on_cells("40");
  CHECK(std::log2(coarse.at("error").get<double>() / fine.at("error").get<double>()) > 3.8);
  // A step that holds as much stands at (5 t - 6) / sqrt(6). The tails beyond the box make up 5e-5.
  CHECK(fine.at("population").get<double>() == Approx(20 + (5 * 4 - 6) / std::sqrt(6)).margin(1e-4));
}
