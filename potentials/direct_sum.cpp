// Each work-item keeps the sums of its targets, one for each vector lane, while all sources pass by. On a GPU
// a group takes them through local memory, a tile at a time.
#include <set>

#include <opflow/core/base/mapped.hpp>
#include <opflow/potentials/emission.hpp>

namespace opflow::potentials {
namespace {

constexpr int kTile = 64;

class SumWriter {
 public:
  SumWriter(std::span<const Potential> potentials, const CallSite& site, const Spread& spread)
      : spread_(spread),
        code_(spread.team),
        arguments_(code_, site.arguments, code::Memory::GlobalReadOnly),
        results_(code_, site.results, code::Memory::Global),
        source_count_(code_.parameter("sources", {})),
        target_count_(code_.parameter("targets", {})),
        first_target_(code_.let("first", (code::group_id() * spread.team + code::local_id()) * spread.width)),
        sums_(code_, formulas(potentials), argument_types(site.arguments), spread.width) {
    for (const int argument : {kTargets, kCores}) invariant_[argument_name(argument)] = by_target(argument);
    for (const Potential& potential : potentials) {
      by_source_.insert(potential.strength);
      if (potential.kind.layer == Layer::Double) by_source_.insert(kNormals);
      if (const auto k = potential.wave_number)
        invariant_[argument_name(*k)] = {code_.share("k", arguments_.at(*k, 0)[0])};
    }
    spread.team == 1 ? add_all() : add_by_tiles();
    for (int i = 0; i < std::ssize(potentials); ++i) store(i);
  }

  code::Procedure finish() { return code_.finish(); }

 private:
  static std::vector<Expr> formulas(std::span<const Potential> potentials) {
    return mapped(potentials, [](const Potential& p) {
      return direct_term(kernel_of(p.wave_number), p.kind) * argument_input(p.strength);
    });
  }

  /// Lanes beyond the last target repeat it.
  Reals by_target(int argument) {
    std::vector<Reals> lanes(arguments_.size(argument));
    for (int lane = 0; lane < spread_.width; ++lane) {
      const Term target =
          code_.share("target", code::apply(Function::Min, {first_target_ + lane, target_count_ - 1}));
      for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i].push_back(arguments_.at(argument, target)[i]);
    }
    return mapped(lanes, [&](const Reals& entry) { return code_.let("at", code::vector(entry)); });
  }

  void add_source(const std::function<Reals(int argument)>& read) {
    InlineFunction::Terms inputs = invariant_;
    for (const int argument : by_source_) inputs[argument_name(argument)] = read(argument);
    sums_.add(std::move(inputs));
  }

  void add_all() {
    code_.loop("source", 0, source_count_, 1, [&](const Term& source) {
      add_source([&](int argument) { return arguments_.at(argument, source); });
    });
  }

  void add_by_tiles() {
    std::map<int, Term> tiles;
    for (const int argument : by_source_)
      tiles.emplace(argument, code_.array("tile", {DType::Float64}, kTile * arguments_.size(argument),
                                          code::Memory::Local));
    const auto in_tile = [&](int argument, const Term& i) {
      return reals_at(tiles.at(argument), i, arguments_.size(argument));
    };
    code_.loop("start", 0, source_count_, kTile, [&](const Term& start) {
      const Term count = code_.let("count", code::apply(Function::Min, {kTile, source_count_ - start}));
      code_.loop("i", code::local_id(), count, spread_.team, [&](const Term& i) {
        for (const int argument : by_source_)
          for (int entry = 0; entry < arguments_.size(argument); ++entry)
            code_.assign(in_tile(argument, i)[entry], arguments_.at(argument, start + i)[entry]);
      });
      code_.barrier();
      code_.loop(
          "i", 0, count, 1,
          [&](const Term& i) { add_source([&](int argument) { return in_tile(argument, i); }); },
          /*unroll=*/0);
      code_.barrier();
    });
  }

  void store(int result) {
    for (int lane = 0; lane < spread_.width; ++lane)
      code_.when(first_target_ + lane < target_count_, [&] {
        const Reals place = results_.at(result, first_target_ + lane);
        for (std::size_t i = 0; i < place.size(); ++i)
          code_.assign(place[i], code::lane(sums_[result][i], lane));
      });
  }

  Spread spread_;
  code::Builder code_;
  Arrays arguments_;
  Arrays results_;
  Term source_count_;
  Term target_count_;
  Term first_target_;
  Sums sums_;
  InlineFunction::Terms invariant_;
  /// The arguments that are read for each source.
  std::set<int> by_source_{kSources};
};

class DirectSum : public PreparedCall {
 public:
  DirectSum(std::span<const Potential> potentials, const CallSite& site)
      : spread_(site.processor.traits(), kTile),
        procedure_(SumWriter(potentials, site, spread_).finish()),
        sources_(site.arguments[kSources].extents[0]),
        targets_(site.arguments[kTargets].extents[0]) {}

  std::vector<code::Procedure> procedures() const override { return {procedure_}; }
  void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override { loaded_ = std::move(loaded[0]); }

  void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) override {
    std::vector<Loaded::Argument> given;
    pass(given, arguments);
    pass(given, results);
    given.insert(given.end(), {integer_argument(sources_), integer_argument(targets_)});
    const int in_group = spread_.team * spread_.width;
    loaded_->launch({(targets_ + in_group - 1) / in_group, 1, 1}, given);
  }

 private:
  Spread spread_;
  code::Procedure procedure_;
  std::int64_t sources_;
  std::int64_t targets_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace

std::unique_ptr<PreparedCall> direct_sum(std::span<const Potential> potentials, const CallSite& site) {
  return std::make_unique<DirectSum>(potentials, site);
}

}  // namespace opflow::potentials
