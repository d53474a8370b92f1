#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/uses.hpp>
#include <opflow/potentials/batch.hpp>
#include <opflow/potentials/resolution.hpp>
#include <opflow/solver/bound_operator.hpp>

namespace opflow::potentials {
namespace {

using Replacements = std::unordered_map<Expr, Expr>;

void refuse_meshes(const std::vector<Expr>& roots) {
  for (const Expr& e : postorder(roots))
    if (is_geometry_op(e.op()) || (locality(e.op()) != Locality::SamePoint && typing::needs_mesh(e)))
      throw InputError(nearest_place(e),
                       fmt::format("'{}' needs a mesh, but the operator is bound to curves", abbreviate(e)),
                       "those have position(), curve_normal(), curve_integral(), grad_S() and grad_D()");
}

/// A symbol with the domains of a geometry. It is only for inference, whose errors then show what was
/// written.
class SymbolOnGeometry : public Symbol {
 public:
  SymbolOnGeometry(std::shared_ptr<const Callable> symbol, Domain sources, Domain own)
      : Symbol(symbol->name, {}),
        symbol_(std::move(symbol)),
        sources_(std::move(sources)),
        own_(std::move(own)) {}

  Type result_type(int result, std::span<const Type> arguments, DType precision) const override {
    const Domain density = arguments.empty() ? sources_ : arguments[0].domain.value_or(sources_);
    if (density != sources_ && density != Domain::scalar())
      throw TypeError("", fmt::format("the density of {} is on {}", name, to_string(density)),
                      "give one on " + to_string(sources_));
    Type type = symbol_->result_type(result, arguments, precision);
    type.domain = own_;
    return type;
  }

 private:
  std::shared_ptr<const Callable> symbol_;
  Domain sources_;
  Domain own_;
};

Expr on_geometry(const Expr& e, const Geometry& geometry) {
  const auto* symbol = find_symbol<Symbol>(e);
  if (!symbol) return e;
  const Domain& own = geometry.impl().at(symbol->targets, to_string(e.place())).domain;
  return call(std::make_shared<SymbolOnGeometry>(e.attribute().as<Called>().callable, geometry.domain(), own),
              {e.operands().begin(), e.operands().end()}, e.place())[0];
}

/// The potentials that wait for no other. Those of the geometry alone go first and by themselves, so that
/// they are computed once.
std::vector<Expr> ready_potentials(const std::vector<Expr>& roots) {
  const Dependence on_potentials(roots, find_symbol<PotentialSymbol>);
  const Dependence on_inputs(roots, [](const Expr& e) { return e.op() == Op::Input; });
  const auto waits = [&](const Expr& operand) { return on_potentials.mentions(operand); };
  std::vector<Expr> constant_ones, others;
  for (const Expr& e : postorder(roots))
    if (find_symbol<PotentialSymbol>(e) && std::ranges::none_of(e.operands(), waits))
      (on_inputs.mentions(e) ? others : constant_ones).push_back(e);
  return constant_ones.empty() ? others : constant_ones;
}

/// `members` have the same targets.
void make_batch(std::span<const Expr> members, const Geometry::Impl& geometry, Replacements& replacements) {
  const std::string& targets = find_symbol<Symbol>(members[0])->targets;
  const Place& place = members[0].place();
  std::vector<Expr> arguments{position(), curve_normal(), weights(),
                              symbol(Quantity::Position, targets, place),
                              symbol(Quantity::Core, targets, place)};
  const auto argument = [&](const Expr& e) {
    const auto at = std::find(arguments.begin() + kFixedCount, arguments.end(), e) - arguments.begin();
    if (at == std::ssize(arguments)) arguments.push_back(e);
    return static_cast<int>(at);
  };

  std::vector<Potential> potentials;
  for (const Expr& e : members) {
    const PotentialSymbol& member = *find_symbol<PotentialSymbol>(e);
    const PlaceScope scope(e.place());
    const int strength = argument(e.operand(0) * weights());
    potentials.push_back({member.kind, member.side, strength, {}, to_string(e.place())});
    // A product widens a real number, and leaves a complex one for the type check to find.
    if (e.operands().size() > 1)
      potentials.back().wave_number = argument(e.operand(1) * cast(1, DType::Float64));
  }
  const std::vector<Expr> results =
      call(batch(std::move(potentials), geometry.places.at(targets), geometry.largest_wave_number), arguments,
           place);
  for (std::size_t i = 0; i < members.size(); ++i) replacements.emplace(members[i], results[i]);
}

Replacements make_batches(const std::vector<Expr>& potentials, const Geometry::Impl& geometry) {
  std::map<std::string, std::vector<Expr>> by_targets;
  for (const Expr& e : potentials) by_targets[find_symbol<Symbol>(e)->targets].push_back(e);
  Replacements replacements;
  for (const auto& [targets, members] : by_targets)
    for (std::size_t first = 0; first < members.size(); first += kLargestBatch)
      make_batch(std::span(members).subspan(first, std::min(kLargestBatch, members.size() - first)), geometry,
                 replacements);
  return replacements;
}

Expr with_formulas(const Expr& e, const Geometry::Impl& geometry) {
  const auto* wanted = find_symbol<QuantitySymbol>(e);
  return wanted ? geometry.places.at(wanted->targets).quantities.at(wanted->quantity) : e;
}

Operator with_values(const Operator& op, const std::vector<Expr>& values) {
  NamedExprs results = op.results();
  for (std::size_t i = 0; i < results.size(); ++i) results[i].second = values[i];
  return Operator(std::move(results));
}

}  // namespace

BoundOperator bind(const Operator& op, const Geometry& geometry) {
  std::vector<Expr> roots = values_of(op.results());
  refuse_meshes(roots);
  const Operator written =
      with_values(op, rewrite_bottom_up(roots, [&](const Expr& e) { return on_geometry(e, geometry); }));
  const ResolutionCheck check(roots, geometry);
  NamedExprs needs = check.needs();
  for (const auto& [name, e] : needs) roots.push_back(e);
  for (std::vector<Expr> ready; !(ready = ready_potentials(roots)).empty();) {
    const Replacements batched = make_batches(ready, geometry.impl());
    roots = rewrite_bottom_up(roots, [&](const Expr& e) { return batched.contains(e) ? batched.at(e) : e; });
  }
  roots = rewrite_bottom_up(roots, [&](const Expr& e) { return with_formulas(e, geometry.impl()); });
  for (std::size_t i = 0; i < needs.size(); ++i) needs[i].second = roots[op.results().size() + i];

  BoundOperator bound = opflow::bind(with_values(op, roots), geometry.impl().carrier);
  bound.impl().home = geometry.domain();
  bound.impl().written = written.results();
  if (!needs.empty()) bound.impl().check = {std::move(needs), check};
  return bound;
}

}  // namespace opflow::potentials
