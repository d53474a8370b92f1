#include <opflow/solver/sparse/linear_system.hpp>

#include <unordered_map>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

Expr any_vector() { return input("(any vector)"); }

Expr without_reductions(const Expr& image) {
  const Expr vector = any_vector(), point = input(LinearSystem::kPoint);
  return rewrite_bottom_up({&image, 1}, [&](const Expr& e) {
    if (!is_reduction(e.op())) return e;
    if (contains(e, vector)) return 0 * e;
    if (!contains(e, point)) return e;
    return substitute({{"", e}}, {{LinearSystem::kPoint, input(LinearSystem::kFrozenPoint)}})[0].second;
  })[0];
}

}  // namespace

std::string LinearSystem::place() const { return "solving for " + quoted_list(packing.names()); }

Routine LinearSystem::routine(NamedExprs results, const std::vector<std::string>& vectors,
                              Fields others) const {
  for (const std::string& name : vectors) others.emplace(name, packing.placeholder());
  Routine made(std::move(results), dg(), merged(arguments, std::move(others)), runs);
  made.build();
  return made;
}

int LinearSystem::depth() const {
  // A value on a face gets no further by crossing that face twice.
  struct Reach {
    int from_element;
    int from_face;
  };
  const Expr vector = any_vector(), image = linear(vector);
  std::unordered_map<Expr, Reach> reaches{{vector, {}}, {input(kPoint), {}}};
  for (const Expr& e : postorder({&image, 1})) {
    for (const Expr& operand : e.operands()) {
      if (!reaches.contains(operand)) continue;
      const auto [from_element, from_face] = reaches.at(operand);
      Reach& reach = reaches[e];
      reach = properties(e.op()).group == OpProperties::Differential
                  ? Reach{reach.from_element + from_element, reach.from_face + from_face}
                  : Reach{std::max(reach.from_element, from_element), std::max(reach.from_face, from_face)};
    }
    const auto reach = reaches.find(e);
    if (reach == reaches.end()) continue;
    if (crosses_faces(e.op())) reach->second.from_element = reach->second.from_face + 1;
    if (locality(e.op()) == Locality::Element) reach->second.from_face = reach->second.from_element;
  }
  return reaches[image].from_element;
}

LinearSystem LinearSystem::apart() const {
  const auto kept = [](const std::function<Expr(const Expr&)>& apply) {
    return
        [apply](const Expr& x) { return keep(apply(x.op() == Op::Input ? x : keep(x, "vector")), "image"); };
  };
  return {packing, kept(affine), kept(linear), arguments, runs};
}

LinearSystem LinearSystem::local_part() const {
  const auto local = [image = NamedExprs{{"", without_reductions(linear(any_vector()))}}](const Expr& x) {
    return substitute(image, {{any_vector().attribute().name(), x}})[0].second;
  };
  return {packing, local, local, arguments, runs};
}

}  // namespace opflow
