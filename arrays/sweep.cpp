#include <opflow/arrays/sweep.hpp>

#include <algorithm>
#include <climits>

#include <opflow/arrays/loop/count_work.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/kernel/cost.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::sweep {
namespace {

using code::Memory;

/// An array for each of an item's first members.
class ItemAccess {
 public:
  ItemAccess(code::Builder& code, const std::vector<AccessPattern>& patterns, Memory memory)
      : patterns_(patterns) {
    for (const AccessPattern& pattern : patterns) members_.emplace_back(code, pattern, memory);
  }

  Item load(const Term& first, int width) const {
    Item item;
    for (const Access& member : members_)
      std::ranges::copy(member.load(Positions::from(first, width)), std::back_inserter(item));
    return item;
  }

  void store(const Term& first, const Item& item) const {
    for (std::size_t k = 0, at = 0; k < members_.size(); at += patterns_[k++].scalars())
      members_[k].store(Positions::from(first, item[0]->type.width),
                        std::span(item).subspan(at, patterns_[k].scalars()));
  }

 private:
  std::vector<AccessPattern> patterns_;
  std::vector<Access> members_;
};

Accumulator accumulator_for(const Definition& definition, const Signature& signature) {
  std::vector<Type> members(signature.targets.size());
  std::ranges::transform(signature.targets, members.begin(), &AccessPattern::type);
  return {definition, signature.source_types(), members, signature.precision};
}

Counts::Pattern pattern_of(const AccessPattern& pattern) {
  if (pattern.kind == AccessPattern::Kind::Strided && pattern.axes == 0) return Counts::Pattern::Uniform;
  return pattern.kind == AccessPattern::Kind::Dense ? Counts::Pattern::Consecutive
                                                    : Counts::Pattern::Scattered;
}

}  // namespace

TypesByName Signature::source_types() const {
  TypesByName types;
  for (const auto& [name, pattern] : sources) types[name] = pattern.type();
  return types;
}

Sweep::Sweep(Processor& processor, const Definition& definition, Signature signature)
    : processor_(processor),
      is_scan_(definition.is_scan),
      signature_(std::move(signature)),
      accumulator_(accumulator_for(definition, signature_)),
      tiling_(choose_tiling(processor.traits(), signature_.mapping, accumulator_.dtypes(), INT_MAX)) {
  if (!accumulator_.is_associative()) tiling_ = kOneByOne;
}

std::vector<Sweep::Pass> Sweep::passes(std::int64_t count) const {
  if (tiles(count) == 1) return {is_scan_ ? Pass::ScanEntries : Pass::FoldEntries};
  if (!is_scan_) return {Pass::FoldEntries, Pass::FoldPartials};
  std::vector all{Pass::ScanEntries, Pass::FoldEntries, Pass::ScanPartials};
  if (tiles(tiles(count)) > 1) all.push_back(Pass::FoldPartials);
  return all;
}

/// Declares the first position, the step, the subset and the sources.
Tile::Read Sweep::read_entries(code::Builder& code) const {
  const Term start = code.parameter("start", {DType::Int64}), step = code.parameter("step", {DType::Int64});
  std::optional<Access> subset;
  if (signature_.subset) subset.emplace(code, *signature_.subset);
  std::map<std::string, Access> sources;
  for (const auto& [name, pattern] : signature_.sources) sources.try_emplace(name, code, pattern);

  return [=, this, &code](const Term& first, int width) {
    Positions positions = Positions::from(first, width);
    positions.consecutive = !signature_.is_stepped && !subset;
    for (Term& position : positions.lanes) {
      position = start + (signature_.is_stepped ? position * step : position);
      if (subset) position = code::convert(subset->load(Positions::from(position))[0], {DType::Int64});
    }
    InlineFunction::Terms inputs{{kIndex, {code::vector(positions.lanes)}}};
    for (const auto& [name, source] : sources) inputs[name] = source.load(positions);
    return accumulator_.map(code, inputs, width);
  };
}

/// Takes the count, what it reads, and what it writes; a scan then takes its carries. Partial results are
/// scanned in place, into the carries of the level below.
code::Procedure Sweep::procedure(Pass pass) const {
  code::Builder code(tiling_.group_size);
  const Term count = code.parameter("count", {DType::Int64});
  const std::vector<AccessPattern>& whole = accumulator_.patterns();
  std::optional<ItemAccess> partials;
  if (pass == Pass::FoldPartials || pass == Pass::ScanPartials)
    partials.emplace(code, whole, pass == Pass::ScanPartials ? Memory::Global : Memory::GlobalReadOnly);
  const Tile::Read read = partials ? std::bind_front(&ItemAccess::load, *partials) : read_entries(code);
  const ItemAccess targets =
      pass == Pass::ScanPartials
          ? *partials
          : ItemAccess(code, pass == Pass::ScanEntries ? signature_.targets : whole, Memory::Global);

  const code::Monoid monoid = accumulator_.monoid(code);
  const Term group = code.let("group", code::convert(code::group_id(), {DType::Int64}));
  Tile tile(code, tiling_, monoid, count, read);
  if (pass == Pass::FoldEntries || pass == Pass::FoldPartials) {
    const Item total = tile.fold();
    code.when(code::local_id() < 1, [&] { targets.store(group, total); });
    return code.finish();
  }

  // The first tile's carry is neutral, so the top level needs none.
  const ItemAccess carries(code, whole, Memory::GlobalReadOnly);
  code::RunningTotal carry(code, monoid, monoid.neutral);
  code.when(0 < code::group_id(), [&] { carry.set(carries.load(group, 1)); });
  const code::Combine all_before = [](const Item& before, const Item&) { return before; };
  tile.scan(carry.value(), partials ? all_before : accumulator_.scan_result(code),
            std::bind_front(&ItemAccess::store, targets));
  code::Procedure made = code.finish();
  made.may_alias = signature_.in_place;
  return made;
}

std::vector<code::Procedure> Sweep::procedures(std::int64_t count) const {
  std::vector<code::Procedure> all;
  for (const Pass pass : passes(count)) all.push_back(procedure(pass));
  return all;
}

Counts Sweep::counts() const {
  using Kind = Counts::Access::Kind;
  kernel::Tally tally;
  const auto count = [&](Kind kind, const AccessPattern& pattern, double times) {
    tally.add({kind, real_part(pattern.dtype), pattern_of(pattern)}, {.each = times * pattern.scalars()});
  };
  code::Builder code(1);
  InlineFunction::Terms inputs{{kIndex, {code.parameter("index", {DType::Int64})}}};
  for (const auto& [name, pattern] : signature_.sources) {
    inputs[name].assign(pattern.scalars(), code.parameter("in", {real_part(pattern.dtype)}));
    // A scan reads on its way up, and again on its way down.
    if (pattern.kind != AccessPattern::Kind::Number) count(Kind::Load, pattern, is_scan_ ? 2 : 1);
  }
  if (is_scan_)
    for (const AccessPattern& pattern : signature_.targets) count(Kind::Store, pattern, 1);
  const Item item = accumulator_.map(code, inputs, 1);
  accumulator_.combine(code)(item, item);
  for (const Counts::Operation& operation : loop::operations_in(code.finish()))
    tally.add(operation, {.each = 1});
  return tally.in_terms_of("entries");
}

void Sweep::build(std::int64_t count, std::vector<std::unique_ptr<Loaded>> loaded) {
  const std::vector<Pass> needed = passes(count);
  for (std::size_t k = 0; k < needed.size(); ++k) {
    std::unique_ptr<Loaded>& kernel = kernels_[needed[k]];
    if (k < loaded.size()) kernel = std::move(loaded[k]);
    if (!kernel) {
      ++requests().kernels;
      kernel = processor_.load(procedure(needed[k]));
    }
    if (const int largest = kernel->largest_group(); largest < tiling_.group_size) {
      tiling_ = choose_tiling(processor_.traits(), signature_.mapping, accumulator_.dtypes(), largest);
      kernels_.clear();
      return build(count);
    }
  }
}

Arguments Sweep::partials(std::size_t level, std::int64_t count) {
  levels_.resize(std::max(levels_.size(), level + 1));
  Level& held = levels_[level];
  if (held.capacity < count) {
    held = {};
    for (const AccessPattern& pattern : accumulator_.patterns()) {
      ++requests().buffers;
      held.buffers.push_back(
          processor_.allocate(count * Shape(pattern.shape).size() * size_of(pattern.dtype)));
    }
    held.capacity = count;
  }
  // Each is dense, from the start of its buffer.
  Arguments arguments;
  for (std::size_t k = 0; k < accumulator_.patterns().size(); ++k)
    arguments.insert(arguments.end(), {{count > 0 ? held.buffers[k].get() : nullptr}, integer_argument(0)});
  return arguments;
}

void Sweep::run(Pass pass, std::int64_t count, std::initializer_list<Arguments> arguments) {
  Arguments all{integer_argument(count)};
  for (const Arguments& some : arguments) all.insert(all.end(), some.begin(), some.end());
  kernels_.at(pass)->launch({tiles(count), 1, 1}, all);
}

void Sweep::reduce(std::size_t level, std::int64_t count, const Arguments& sources,
                   const Arguments& targets) {
  const Pass pass = level == 0 ? Pass::FoldEntries : Pass::FoldPartials;
  const bool is_top = tiles(count) == 1;
  if (is_top && signature_.targets.size() == accumulator_.patterns().size())
    return run(pass, count, {sources, targets});
  Arguments above = partials(level, tiles(count));
  // At the top, the members that the accumulator has added go where nobody reads them.
  if (is_top) std::ranges::copy(targets, above.begin());
  run(pass, count, {sources, above});
  if (!is_top) reduce(level + 1, tiles(count), above, targets);
}

void Sweep::scan(std::size_t level, std::int64_t count, const Arguments& sources, const Arguments& targets) {
  const bool is_top = tiles(count) == 1;
  const Arguments above = partials(level, is_top ? 0 : tiles(count));
  if (!is_top) {
    run(level == 0 ? Pass::FoldEntries : Pass::FoldPartials, count, {sources, above});
    scan(level + 1, tiles(count), above, {});
  }
  run(level == 0 ? Pass::ScanEntries : Pass::ScanPartials, count, {sources, targets, above});
}

void Sweep::launch(const Progression& positions, const Arguments& sources, const Arguments& targets) {
  if (tiling_ == kOneByOne && tiles(positions.count) > 1)
    throw InputError("", "an operator that is not associative for all data takes less than 2^31 entries",
                     "take them in parts");
  if (tiles(positions.count) > INT_MAX)
    throw InputError("", std::to_string(positions.count) + " entries need more than 2^31 work-groups",
                     "take them in parts");
  Arguments entries{integer_argument(positions.first), integer_argument(positions.step)};
  entries.insert(entries.end(), sources.begin(), sources.end());
  is_scan_ ? scan(0, positions.count, entries, targets) : reduce(0, positions.count, entries, targets);
}

}  // namespace opflow::sweep
