// Reductions and scans as instructions.
#include <opflow/arrays/accumulation.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/arrays/calling_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/scheduler/call.hpp>

namespace opflow {
namespace {

/// The axes of the domain alone.
Array::Extents positions_of(const PlainArray& array) {
  return {array.extents.begin(), array.extents.end() - array.type.shape->rank()};
}

/// Without its buffer. Along the axes of `positions` that it lacks, as an element's value does, it stays the
/// same.
sweep::Placement place_plain(const PlainArray& array, const Array::Extents& positions) {
  const int axes = array.type.shape->rank();
  Array::Extents extents = positions, strides = dense_strides(array.extents);
  extents.insert(extents.end(), array.extents.end() - axes, array.extents.end());
  strides.insert(strides.end() - axes, extents.size() - strides.size(), 0);
  return sweep::place(nullptr, *array.type.dtype, extents, strides, 0, axes);
}

class PreparedSweep : public PreparedCall {
 public:
  PreparedSweep(const sweep::Definition& definition, const std::vector<std::string>& names,
                const CallSite& site) {
    Array::Extents positions;
    for (const PlainArray& argument : site.arguments)
      if (positions_of(argument).size() > positions.size()) positions = positions_of(argument);
    count_ = count_entries(positions, "call");

    sweep::Signature signature{.precision = site.precision};
    for (std::size_t k = 0; k < names.size(); ++k)
      signature.sources[names[k]] = sources_.emplace_back(place_plain(site.arguments[k], positions)).pattern;
    for (const PlainArray& result : site.results)
      signature.targets.push_back(targets_.emplace_back(place_plain(result, positions_of(result))).pattern);
    sweep_.emplace(site.processor, definition, signature);
  }

  std::vector<code::Procedure> procedures() const override { return sweep_->procedures(count_); }
  void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override {
    sweep_->build(count_, std::move(loaded));
  }

  void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) override {
    sweep_->launch({.count = count_}, with_buffers(sources_, arguments), with_buffers(targets_, results));
  }

  double flops() const override { return sweep_->counts().flops({{"entries", count_}}); }
  std::string describe() const override {
    const sweep::Tiling& tiling = sweep_->tiling();
    return fmt::format(
        "{} entries {}\n{}", count_,
        tiling == sweep::kOneByOne ? "one by one" : fmt::format("in tiles of {}", tiling.size()),
        to_string(sweep_->counts()));
  }

 private:
  static sweep::Arguments with_buffers(const std::vector<sweep::Placement>& placements, const auto& buffers) {
    sweep::Arguments all;
    for (std::size_t k = 0; k < placements.size(); ++k) {
      all.push_back({buffers[k]});
      all.insert(all.end(), placements[k].arguments.begin() + 1, placements[k].arguments.end());
    }
    return all;
  }

  std::int64_t count_;
  std::vector<sweep::Placement> sources_;
  std::vector<sweep::Placement> targets_;
  std::optional<sweep::Sweep> sweep_;
};

std::vector<std::string> result_names(const sweep::Definition& definition) {
  std::vector<std::string> names = definition.member_names();
  if (definition.role != sweep::Definition::Role::Whole) names.push_back(sweep::kEmpty);
  return names;
}

class AccumulationCallable : public Callable {
 public:
  /// The arguments' names are sorted.
  AccumulationCallable(sweep::Definition definition, std::vector<std::string> arguments,
                       const std::string& name, int priority)
      : Callable(name.empty() ? definition.noun() : name, definition.is_scan ? Kind::Scan : Kind::Reduction,
                 result_names(definition), priority),
        definition_(std::move(definition)),
        arguments_(std::move(arguments)) {}

  Type result_type(int result, std::span<const Type> arguments, DType precision) const override {
    if (results[result] == sweep::kEmpty) return {DType::Bool, Domain::scalar(), Shape{}};
    sweep::TypesByName types;
    for (std::size_t k = 0; k < arguments.size(); ++k) types[arguments_[k]] = arguments[k];
    Type type = sweep::member_types(definition_, types, {}, precision)[result];
    const std::optional<Domain> domain = common_domain(arguments);
    type.domain = definition_.is_scan ? domain : Domain::scalar();
    return type;
  }

  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override {
    return std::make_unique<PreparedSweep>(definition_, arguments_, site);
  }

  /// The same reduction, of entries that are mapped already.
  std::shared_ptr<const Callable> across_ranks() const override {
    sweep::Definition combining = definition_;
    std::vector<std::string> shares;
    for (sweep::Definition::Part& member : combining.members) {
      if (std::ranges::count(input_names({&member.map, 1}), sweep::kIndex) > 0)
        throw InputError(
            definition_.place,
            fmt::format("the map of '{}' uses 'index', which depends on how the mesh is cut among ranks",
                        member.name),
            "pass the coordinates as an argument instead, or run on one rank");
      member.map = input(shares.emplace_back(fmt::format("share {:09}", shares.size())));
    }
    combining.role = sweep::Definition::Role::AllShares;
    shares.push_back(sweep::kEmpty);
    return std::make_shared<AccumulationCallable>(std::move(combining), std::move(shares), name, priority);
  }

 private:
  /// The widest, if all are known.
  std::optional<Domain> common_domain(std::span<const Type> arguments) const {
    const auto within = [](const Domain& part, const Domain& whole) {
      return part == whole || part == Domain::scalar() ||
             (part == Domain::element() &&
              (whole.kind == Domain::Kind::Volume || whole.kind == Domain::Kind::Faces));
    };
    Domain widest = Domain::scalar();
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (!arguments[k].domain) return std::nullopt;
      if (within(widest, *arguments[k].domain)) widest = *arguments[k].domain;
      if (!within(*arguments[k].domain, widest))
        throw TypeError("",
                        fmt::format("'{}' is on {}, but another argument of the {} is on {}", arguments_[k],
                                    to_string(*arguments[k].domain), definition_.noun(), to_string(widest)),
                        "give all one domain, as with interior() or on_quadrature()");
    }
    return widest;
  }

  sweep::Definition definition_;
  std::vector<std::string> arguments_;
};

}  // namespace

ByName<Expr> call(const Accumulation& accumulation, const NamedExprs& arguments, const CallOptions& options,
                  Here here) {
  if (arguments.empty())
    throw InputError(Place(here), "the call has no argument to take its places from",
                     "pass each of the maps' inputs");
  NamedExprs sorted = arguments;
  std::ranges::sort(sorted, {}, &NamedExprs::value_type::first);
  const std::vector<std::string> names = names_of_arguments(sorted, here);
  sweep::Definition definition = accumulation.impl().definition;
  definition.require_arguments(names);

  for (sweep::Definition::Part& member : definition.members)
    if (!member.dtype && options.results.contains(member.name))
      member.dtype = options.results.at(member.name).dtype;
  if (!definition.is_scan) definition.role = sweep::Definition::Role::Share;
  const ByName<Expr> results =
      call_by_name(std::make_shared<AccumulationCallable>(definition, names, options.name, options.priority),
                   values_of(sorted), options, here);
  return ByName<Expr>(NamedExprs(results.begin(), results.begin() + std::ssize(definition.members)));
}

}  // namespace opflow
