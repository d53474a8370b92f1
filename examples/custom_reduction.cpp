// Finds where a function is least with a reduction of two members: first on an array, then inside an
// operator.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  // 1. Define it. Each member says what an entry gives, how two such values combine, and which value changes
  //    nothing. In a combine, a comes before b, so of equal entries this keeps the first.
  const Reduction lowest({{"height", "f", "min(a.height, b.height)", "inf()"},
                          {"place", "p", "where(b.height < a.height, b.place, a.place)", 0}});

  // 2. Call it on arrays. That returns at once; only reading a value waits.
  const Array heights(std::vector{3.0, 1.0, 4.0, 1.0, 5.0}), days(std::vector{10, 11, 12, 13, 14});
  const int day = lowest({{"f", heights}, {"p", days}})["place"].value<int>();

  // 3. Or make it an instruction of an operator. Here p is a vector, and so the member `place` is one.
  const Expr position = stack({x(), y()});
  const Expr place = call(lowest, {{"f", input("u")}, {"p", position}}, {.name = "lowest"})["place"];
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/2);
  const Field bowl = dg.interpolate(pow(x() - 0.25, 2) + pow(y() - 0.625, 2));
  const std::vector<double> bottom = dg.evaluate(place, {{"u", bowl}}).values();

  std::cout << "the first lowest day is " << day << ", and the bowl's bottom is at " << bottom[0] << ", "
            << bottom[1] << '\n';
  return day == 11 && std::hypot(bottom[0] - 0.25, bottom[1] - 0.625) < 1e-12 ? 0 : 1;
}
