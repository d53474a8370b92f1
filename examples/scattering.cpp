// A plane wave scatters off a sound-soft starfish. It writes out/scattering/solution.pvd, for ParaView.
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;
using namespace opflow::potentials;

int main() {
  constexpr double k = 20;

  // 1. The curve, and where to evaluate: at the nodes of a mesh to draw on, and at the tip of an arm.
  const Discretization canvas(box_mesh({.cells = {48, 32}, .lower = {-3, -2}, .upper = {3, 2}}), /*order=*/4);
  const auto radius = [](const Expr& angle) { return 1 + 0.3 * cos(5 * angle); };
  const Curve starfish{radius(t()) * stack({cos(t()), sin(t())})};
  const Geometry geometry({starfish}, {{"canvas", nodes_of(canvas)}, {"tip", {{1.3, 0}}}},
                          {.wave_number = k});

  // 2. The scattered wave is a combined field, which cancels the incoming one on the curve.
  const Expr sigma = input("sigma");
  const auto incoming = [](const At& at) { return exp(complex(0, k * position(at.targets)[0])); };
  const auto scattered = [&](const At& at) {
    return D(helmholtz(k), sigma, at) - complex(0, k) * S(helmholtz(k), sigma, at);
  };
  LinearSolver solver(bind({{"sigma", sigma / 2 + scattered({})}}, geometry), {.restart = 100});
  const Solution solution = solver.solve({{"sigma", geometry.evaluate(-incoming({}))}});
  const auto total = [&](const At& at) { return incoming(at) + scattered(at); };

  // 3. The wave means nothing within the starfish. A viewer can clip that away, where "height" is negative.
  const Field wave = geometry.evaluate(total({"canvas"}), solution.fields);
  const Expr u = input("u"), height = hypot(x(), y()) - radius(atan2(y(), x()));
  const State picture(canvas, {{"real", real(u)}, {"magnitude", abs(u)}, {"height", height}},
                      {{"u", canvas.field(wave.values(), DType::Complex128)}});
  const Observer files = vtk("out/scattering", {}, {.earlier = VtkOptions::Earlier::Replace});
  files.on_output(picture);
  files.on_end();

  // The tip is no node, and the total wave vanishes there too.
  const double error = geometry.evaluate(abs(total({"tip", Side::Exterior})), solution.fields).value();
  std::cout << geometry.domain().count << " nodes, " << solution.report.iterations << " iterations, error "
            << error << '\n';
  return error < 1e-8 ? 0 : 1;
}
