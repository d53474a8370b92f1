// Submits a graph, feeds its result to another without waiting, and prints how the first was scheduled.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/3);  // The unit square, on the best device.

  // 1. Write the graph. Nothing says what f is: inference finds out from its uses and from the argument.
  //    keep() makes the gradient an instruction of its own, with a name and a priority.
  const Expr f = input("f");
  const Expr slope = keep(grad(f), "slope", /*priority=*/1);
  const BoundOperator first =
      bind(Operator{{"laplacian", div(slope)}, {"energy", norm(slope) * norm(slope)}}, dg);
  const BoundOperator second = bind(Operator{{"total", integral(input("g"))}}, dg);

  // 2. Submit. Both calls return at once; only reading a value waits.
  const Fields arguments{{"f", dg.interpolate(x() * x() + y() * y())}};
  const Future results = first.submit(arguments);
  const Future total = second.submit({{"g", results["laplacian"]}});

  // 3. Read what the compiler and the scheduler made of the graph.
  const Explanation explanation = first.explain(arguments);
  std::cout << explanation.instructions << '\n' << explanation.schedule << '\n';

  // For f = x^2 + y^2, |grad f|^2 integrates to 8/3 and the Laplacian is 4.
  const double energy = results["energy"].value(), laplacian = total["total"].value();
  std::cout << "energy " << energy << ", integral of the Laplacian " << laplacian << '\n';
  return std::abs(energy - 8.0 / 3) < 1e-10 && std::abs(laplacian - 4) < 1e-10 ? 0 : 1;
}
