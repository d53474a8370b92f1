#include <opflow/potentials/near_field.hpp>

#include <set>

#include <opflow/solver/routine.hpp>

namespace opflow::potentials {

NearField::NearField(std::span<const Potential> potentials, const Neighbours& neighbours,
                     const CallSite& site)
    : potentials_(potentials),
      neighbours_(neighbours),
      site_(site),
      team_(Spread(site.processor.traits(), 64).team) {
  if (neighbours.panels.empty()) return;
  std::map<Key, std::set<PotentialKind>> wanted;
  for (const Potential& p : potentials) wanted[{p.wave_number, p.side}].insert(p.kind);
  for (const auto& [key, kinds] : wanted)
    tables_.try_emplace(key, std::vector(kinds.begin(), kinds.end()), key.first.has_value(), key.second,
                        neighbours, site);
}

/// A work-item takes one target.
code::Procedure NearField::correction() const {
  code::Builder code(team_);
  const Arrays arguments(code, site_.arguments, code::Memory::GlobalReadOnly);
  const Arrays results(code, site_.results, code::Memory::Global);
  const Term first_pairs = index_array(code, "first_pairs"), pair_panels = index_array(code, "pair_panels");
  std::map<Key, Term> weights;
  for (const auto& [key, table] : tables_) weights.emplace(key, real_array(code, "weights"));
  const Term target_count = code.parameter("targets", {});

  InputTypes types = argument_types(site_.arguments);
  std::vector<Expr> products;
  for (const Potential& p : potentials_) {
    const std::string name = numbered("weight", products.size());
    types[name] = tables_.at({p.wave_number, p.side}).type(p.kind);
    products.push_back(input(name) * argument_input(p.strength));
  }
  const Sums sums(code, products, types);
  const auto add_node = [&](const Term& pair, const Term& node) {
    const Term source = code.let("source", pair_panels[pair] * kPanelNodes + node);
    InlineFunction::Terms inputs;
    for (std::size_t i = 0; const Potential& p : potentials_) {
      const Key key{p.wave_number, p.side};
      inputs[numbered("weight", i++)] = tables_.at(key).at(weights.at(key), pair, node, p.kind);
      inputs[argument_name(p.strength)] = arguments.at(p.strength, source);
    }
    sums.add(std::move(inputs));
  };

  const Term target = code.let("target", code::group_id() * team_ + code::local_id());
  code.when(target < target_count, [&] {
    code.loop("pair", first_pairs[target], first_pairs[target + 1], 1, [&](const Term& pair) {
      code.loop("node", kPanelNodes, 1, [&](const Term& node) { add_node(pair, node); });
    });
    for (int result = 0; result < std::ssize(potentials_); ++result)
      for (int i = 0; const Term& entry : results.at(result, target))
        code.assign(entry, code::apply(Function::Add, {entry, sums[result][i++]}));
  });
  return code.finish();
}

std::vector<code::Procedure> NearField::procedures() const {
  std::vector<code::Procedure> all;
  all.reserve(procedure_count());
  for (const auto& [key, table] : tables_) all.push_back(table.procedure());
  if (!tables_.empty()) all.push_back(correction());
  return all;
}

void NearField::set_up(std::span<std::unique_ptr<Loaded>> loaded) {
  if (tables_.empty()) return;
  first_pairs_ = uploaded(site_.processor, neighbours_.first_pairs);
  pair_targets_ = uploaded(site_.processor, neighbours_.targets);
  pair_panels_ = uploaded(site_.processor, neighbours_.panels);
  auto next = loaded.begin();
  for (auto& [key, table] : tables_) table.set_up(std::move(*next++), *pair_targets_, *pair_panels_);
  correction_ = std::move(*next);
}

void NearField::correct(std::span<const Buffer* const> arguments, std::span<Buffer* const> results,
                        const WaveNumbers& wave_numbers) {
  if (tables_.empty()) return;
  std::vector<Loaded::Argument> given;
  pass(given, arguments);
  pass(given, results);
  given.insert(given.end(), {{first_pairs_.get()}, {pair_panels_.get()}});
  for (auto& [key, table] : tables_) {
    const double k = key.first ? wave_numbers.at(*key.first) : 0;
    given.push_back({&table.for_wave_number(k, arguments.first(kFixedCount))});
  }
  const std::int64_t targets = std::ssize(neighbours_.cores);
  given.push_back(integer_argument(targets));
  correction_->launch({(targets + team_ - 1) / team_, 1, 1}, given);
}

}  // namespace opflow::potentials
