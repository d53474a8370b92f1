// A static discretization outlives the driver's compiler, which must have nothing left to do by then.
#include <opflow/opflow.hpp>

int main() try {
  static const opflow::Discretization dg(opflow::box_mesh({.cells = {8, 8}}), 4);
  static_cast<void>(opflow::to_array(dg, dg.field(std::vector(std::size_t{128} * 15, 1.0))));
} catch (...) {
  return 1;
}
