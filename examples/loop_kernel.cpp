// Puts a kernel of the user's own into a DG operator: a median filter, which removes spikes from each
// element. The language has no way to rank an element's nodal values, and a loop kernel does.
#include <cmath>
#include <iostream>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/3);

  // 1. Write the loops. A field is an array with the axes element and node, whose extents give the
  // parameters.
  //    A node holds the median if at most half of the values are below its own, and at most half above.
  const LoopKernel plain("{[e,i,j,k]: 0 <= e < elements and 0 <= i,j,k < nodes}", R"(
    let below = sum(k, u[e,k] < u[e,j])
    let above = sum(k, u[e,k] > u[e,j])
    let candidate[j] = where(2*max(below, above) <= nodes, u[e,j], -inf())
    let median = maximum(k, candidate[k])
    clean[e,i] = where(abs(u[e,i] - median) > limit, median, u[e,i])
  )");

  // 2. Say how they run: a work-item for each node, and four elements in a group. `candidate` moves to local
  //    memory by itself, with a barrier before it is read.
  const LoopKernel despike = plain.fix({{"nodes", dg.nodes_per_element()}})
                                 .split("e", 4, LoopTag::Group0, LoopTag::Local1)
                                 .tag("i", LoopTag::Local0)
                                 .tag("j", LoopTag::Local0)
                                 .prefetch("u", {"k"});
  std::cout << to_string(despike.counts()) << '\n';

  // 3. Call it as any other operation. It is one instruction, between the kernels that opflow generates.
  const Expr u = input("u");
  const Expr clean = call(despike, {{"u", u}, {"limit", 1.0}}, {.name = "despike"})["clean"];
  const BoundOperator slopes = bind(Operator{{"raw", norm(grad(u))}, {"clean", norm(grad(clean))}}, dg);

  // 4. Add spikes to a field that is constant within each element, which therefore has no gradient there.
  std::vector<double> values(dg.mesh().element_count() * dg.nodes_per_element());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::size_t element = at / dg.nodes_per_element();
    values[at] = std::sin(static_cast<double>(element)) + (at % 7 == 0 ? 50 : 0);
  }
  const Fields results = slopes({{"u", dg.field(values)}});
  const double raw = results.at("raw").value(), cleaned = results.at("clean").value();
  std::cout << "the gradient's norm is " << raw << " with spikes, and " << cleaned << " without\n";
  return raw > 100 && cleaned < 1e-10 ? 0 : 1;
}
