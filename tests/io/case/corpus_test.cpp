// The meshes of the corpus have the rounding of real files, and elements that are only nearly affine.
#include <opflow/core/expr/parser.hpp>

#include "cases.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

namespace opflow::test {

TEST_CASE("on each shape of the corpus, sound keeps its constants, its total and its energy") {
  const auto folder = shared_path("meshes/shapes");
  if (!folder) return;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    const std::string name = file.path().filename().string();
    if (!name.ends_with(".msh") || name.starts_with("surface") || name.find("sector") != std::string::npos)
      continue;
    CAPTURE(name);
    const Discretization dg(read_mesh(file.path()), 2, on_host());
    const int d = dg.mesh().dimension();
    ConservationLaw law = acoustics(d);
    law.wave_speed = Expr(0);
    const BoundOperator rates = bind(right_hand_side(law), dg);
    Fields all{{"p", noise(dg)}, {"u", noise(dg, Shape{d}, 2)}};
    for (const auto& [field, rate] : rates(all)) all.emplace("d" + field, rate);
    const auto value = [&](const char* text) { return std::abs(dg.evaluate(parse(text), all).value()); };
    // Gmsh leaves about 1e-12 of noise in a position.
    const double scale = value("sum(abs(mass(dp)))");
    CHECK(value("integral(dp)") < 1e-12 * scale);
    CHECK(value("sum(p * mass(dp) + dot(u, mass(du)))") < 1e-12 * scale);
    const Fields at_rest{{"p", dg.interpolate(1)}, {"u", dg.interpolate(0 * position(d))}};
    CHECK(magnitude(rates(at_rest).at("u").values()) < 1e-13 * magnitude(all.at("du").values()));
  }
}

}  // namespace opflow::test
