#include <opflow/solver/tape/taped_routine.hpp>

#include <opflow/core/base/names.hpp>

namespace opflow {
namespace {

NamedExprs joined(NamedExprs first, const NamedExprs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

class TapedRoutine::BothWays : public Reversible {
 public:
  BothWays(const NamedExprs& results, const Discretization& dg, const Fields& arguments,
           const std::vector<std::string>& variables, const std::vector<StageValue>& stages)
      : results_(names_of(results)),
        backward_(results, dg, arguments, variables, stages),
        forward_(joined(results, backward_.saved()), dg, arguments) {}

  const Routine& forward() const { return forward_; }

  Outcome run(const Fields& inputs) override {
    const Future found = forward_(inputs);
    Outcome outcome;
    for (const std::string& name : results_) outcome.results.emplace(name, found[name]);
    for (const auto& [name, value] : backward_.saved()) outcome.saved.emplace(name, found[name]);
    return outcome;
  }

  void reverse(const Fields& values, const Fields& cotangents, Fields& sums) override {
    backward_(values, cotangents, sums);
  }

 private:
  std::vector<std::string> results_;
  Pullback backward_;
  Routine forward_;
};

TapedRoutine::TapedRoutine(const NamedExprs& results, const Discretization& dg, const Fields& arguments,
                           const std::vector<std::string>& variables, const std::vector<StageValue>& stages)
    : TapedRoutine(std::make_shared<BothWays>(results, dg, arguments, variables, stages)) {}

TapedRoutine::TapedRoutine(const std::shared_ptr<BothWays>& taped)
    : routine_(taped->forward()), taped_(taped) {}

Future TapedRoutine::operator()(Fields given, Invocations& invocations) const {
  if (!taped_) return routine_(std::move(given));
  Reversible::Outcome outcome = taped_->run(given);
  invocations.push_back({taped_, std::move(given), std::move(outcome)});
  return Future(invocations.back().outcome.results);
}

}  // namespace opflow
