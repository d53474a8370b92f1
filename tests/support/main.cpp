#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "catch.hpp"

int main(int argc, char** argv) {
  // Tests have small meshes, on which the host would do the work of the kernels that they are to test.
  setenv("OPFLOW_INTERPRET", "off", /*replace=*/0);
  return Catch::Session().run(argc, argv);
}
