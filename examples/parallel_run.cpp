// A sound wave on as many ranks as a launcher starts, with output, a log and checkpoints:
//   mpirun -n 4 parallel_run [FOLDER [END_TIME]]
// Started again with the same folder, it continues from the newest checkpoint, on any number of ranks.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

namespace {

void run(const Communicator& ranks, const std::filesystem::path& folder, double end) {
  // 1. The mesh takes the communicator. All that is built on it then works on this rank's part.
  const Discretization dg(box_mesh({.cells = {8, 8}}, ranks), /*order=*/4);

  const Expr p = input("p"), u = input("u", Shape{2}), n = normal();
  const Boundaries walls{{"default", {{"u", u - 2 * dot(u, n) * n}}}};
  const Expr mismatch = dot(n, jump(u, walls)) - jump(p, walls);
  const Operator wave{{"p", -div(u) + lift(mismatch) / 2}, {"u", -grad(p) - lift(n * mismatch) / 2}};
  const Expr mode = cos(pi() * x()) * cos(pi() * y());
  State state(dg, {{"p", mode}, {"u", stack({0.0, 0.0})}});

  // 2. Every rank makes the same calls, with the same observers.
  if (const auto saved = list_checkpoints(folder); !saved.empty())
    state = read_checkpoint(saved.rbegin()->second, state);
  LogManager log(folder / "log.sqlite", {.resume = true});
  log.add_monitor({"energy"}, (pow(norm(p), 2) + pow(norm(u), 2)) / 2);
  const Observer frames = vtk(folder, /*every=*/0.1, {.earlier = VtkOptions::Earlier::Continue});
  Stepper stepper(lsrk4(), wave, AutomaticStep{.wave_speed = 1});
  stepper.advance(state, end, {log.observer(), frames, checkpoints(folder, /*every=*/0.1, /*keep=*/2)});

  // 3. A reduction covers the whole mesh, and every rank gets the result.
  const Expr exact = mode * cos(std::sqrt(2.0) * pi() * t());
  const double error = state.evaluate(norm(p - exact)).value();
  if (ranks.rank() == 0) std::cout << "error " << error << " at t = " << state.time() << '\n';
  if (!(error < 1e-5)) throw RunError("the wave has lost its shape");
}

}  // namespace

int main(int argc, char** argv) {
  const Communicator ranks = world();
  try {
    // 4. Whichever rank fails, guard() throws its error on all.
    ranks.guard(
        [&] { run(ranks, argc > 1 ? argv[1] : "out/parallel_run", argc > 2 ? std::stod(argv[2]) : 0.2); });
  } catch (const std::exception& error) {
    if (ranks.rank() == 0) std::cerr << error.what() << '\n';
    return 1;
  }
}
