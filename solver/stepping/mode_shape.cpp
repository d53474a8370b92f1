#include <opflow/solver/stepping/mode_shape.hpp>

#include <algorithm>

#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

std::vector<double> values_over(const State& state, const Expr& e) {
  return evaluate_once(bind_template({{"values", e}}, state.discretization()),
                       StateAccess::arguments(state, {}))
      .at("values")
      .values();
}

}  // namespace

State holding(State state, const Field& packed) {
  StateAccess::packed(state) = packed;
  return state;
}

std::string peak_of(const State& state, int entry) {
  struct Peak {
    double size = -1;
    Point centre{};
  };
  const Mesh& mesh = state.discretization().mesh();
  const std::vector<double> sizes =
      values_over(state, element_maximum(abs(StateAccess::packed_input()[entry])));
  Peak own;
  if (const auto largest = std::ranges::max_element(sizes); largest != sizes.end())
    own = {*largest, corners_of(mesh, largest - sizes.begin()).centre()};
  const Peak peak = std::ranges::max(mesh.communicator().all_gather(own), {}, &Peak::size);
  return place_text(mesh.dimension(), peak.centre);
}

std::vector<double> roughness(const State& state) {
  // From the middle of its values, so that an offset hides no ripples.
  const Expr values = StateAccess::packed_input(), packed = values - (maximum(values) + minimum(values)) / 2;
  const Expr largest = (maximum(values) - minimum(values)) / 2;
  const Expr q = packed / where(largest > 0, largest, 1), is_high = element_maximum(abs(q)) > 0.7;
  const auto share = [&](const Expr& part, const Expr& whole) {
    const auto total = [&](const Expr& e) { return sum(where(is_high, element_sum(e * e), 0)); };
    return where(largest > 0, total(part) / total(whole), 0);
  };
  const Expr modes = to_modes(q);
  return values_over(state, max(share(where(2 * mode_degree() > order(), modes, 0), modes),
                                share(jump(q, {{"default", {}}}), 2 * interior(q))));
}

}  // namespace opflow
