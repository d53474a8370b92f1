#include "running.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("private temporaries may be larger than a stack, for all of a group together") {
  // A group of 256 work-items holds 16 MB.
  const LoopKernel kernel = LoopKernel("{[i,j,k]: 0<=i<n and 0<=j,k<8192}",
                                       "t: private; for i; t[j] = a[i] + j; b[i] = sum(k, t[k]); end")
                                .split("i", 256, Group0, Local0);
  for (const Device& device : all_devices())
    CHECK(run(kernel, {{"a", ramp({3}, device)}}) == Reals{8191 * 4096, 8193 * 4096, 8195 * 4096});
}
