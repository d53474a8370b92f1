#include <opflow/solver/trial_pairs.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

constexpr int kTrialCells = 512;
/// A field that is zero tells nothing of its unit, so it is tried with sizes this many decades around 1.
constexpr double kDecades = 15;

Discretization trial_discretization(int dimension) {
  std::vector<int> cells(dimension, 1);
  cells[0] = kTrialCells;
  return {box_mesh({.cells = cells}), 1, {.device = Device::find("host")}};
}

/// Annotations would tie a formula to the domains and the precision of the real state.
Expr unannotated(const Expr& formula) {
  return rewrite_bottom_up({&formula, 1}, [](const Expr& e) { return without_annotations(e); })[0];
}

/// The fields and coefficients that the formulas are pointwise functions of.
std::vector<Expr> variables_of(const std::vector<Expr>& formulas) {
  std::vector<Expr> found;
  for (const Expr& formula : formulas)
    rewrite_arguments(unannotated(formula), [&](const Expr& e) {
      if (e.op() != Op::Literal && std::ranges::count(found, e) == 0) found.push_back(e);
      return e;
    });
  return found;
}

}  // namespace

TrialPairs::TrialPairs(const ConservationLaw& law, const std::vector<Expr>& formulas, const State& state,
                       const Fields& arguments)
    : host_(trial_discretization(state.discretization().mesh().dimension())) {
  const std::vector<Expr> variables = variables_of(formulas);
  std::vector<Expr> measured = variables;
  measured.insert(measured.end(), formulas.begin(), formulas.end());
  const std::vector<Range> ranges = ranges_of(measured, state, arguments);

  std::vector<double> decades(host_.mesh().element_count());
  for (double& decade : decades) decade = uniform(-kDecades, kDecades);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Range& range = ranges[i];
    const bool is_field = variables[i].op() == Op::Input && !fields_in(law, variables[i]).empty();
    const auto draw = [&](std::size_t pair, std::size_t entry) {
      if (is_field) return field_entry(range, entry, decades[pair]);
      if (variables[i].op() == Op::Coordinate) return uniform(range.least[entry], range.most[entry]);
      if (variables[i] == t()) return state.time() + uniform();
      // A coefficient, such as a mask, may have no values in between.
      return uniform() < 0.5 ? range.least[entry] : range.most[entry];
    };
    sides_.emplace(variables[i], std::array{add_input(range.type, draw), add_input(range.type, draw)});
  }
  for (std::size_t i = 0; i < formulas.size(); ++i)
    if (const std::vector<double>& least = ranges[variables.size() + i].least;
        least.size() == 1 && least[0] > 0)
      admissible_ = admissible_ && min(at(formulas[i], Side::Left), at(formulas[i], Side::Right)) > 0;
}

std::vector<TrialPairs::Range> TrialPairs::ranges_of(const std::vector<Expr>& values, const State& state,
                                                     const Fields& arguments) {
  const Expr one = 1 + 0 * x();
  NamedExprs measures;
  for (std::size_t i = 0; i < values.size(); ++i)
    measures.insert(measures.end(), {{numbered("least", i), minimum(values[i])},
                                     {numbered("most", i), maximum(values[i])},
                                     {numbered("mean", i), integral(one * values[i]) / integral(one)}});
  const Fields found = state.evaluate(Operator(measures), arguments);
  std::vector<Range> ranges;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& least = found.at(numbered("least", i));
    ranges.push_back({least.type(), least.values(), found.at(numbered("most", i)).values(),
                      found.at(numbered("mean", i)).values()});
  }
  return ranges;
}

double TrialPairs::uniform(double from, double to) {
  return from + (to - from) * static_cast<double>(random_()) / 0x1p32;
}

// Trials start from the mean, which meets any concave constraint that the state does. An entry keeps its sign
// if it has one, since a formula need not hold beyond it.
double TrialPairs::field_entry(const Range& range, std::size_t entry, double decade) {
  const double least = range.least[entry], most = range.most[entry];
  const bool lacks_scale = (least == 0 && most == 0) || (least < 0 && most > 0 && uniform() < 0.5);
  if (lacks_scale) return std::pow(10, decade) * uniform(least < 0 ? -1 : 0.25, 1);
  const double mean = std::clamp(range.mean[entry], least, most), reach = std::exp2(uniform(-8, -1));
  return std::lerp(mean, uniform(least, most), reach) * (1 - uniform(0, reach));
}

Expr TrialPairs::add_input(const Type& type, const std::function<double(std::size_t, std::size_t)>& draw) {
  const std::size_t entries = type.shape->size();
  std::vector<double> values(host_.mesh().element_count() * entries);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = draw(i / entries, i % entries);
  const std::string name = numbered("trial", inputs_.size());
  const DType dtype = is_real(*type.dtype) ? DType::Float64 : *type.dtype;
  inputs_.emplace(name, host_.field(values, Type(dtype, Domain::element(), *type.shape)));
  return input(name);
}

Expr TrialPairs::any_vector() {
  const int dimension = host_.mesh().dimension();
  return add_input(Type(DType::Float64, Domain::element(), dimension == 1 ? Shape{} : Shape{dimension}),
                   [&](std::size_t, std::size_t) { return uniform(-2, 2); });
}

Expr TrialPairs::at(const Expr& formula, Side side) const {
  return rewrite_arguments(unannotated(formula), [&](const Expr& e) {
    return e.op() == Op::Literal ? e : sides_.at(e)[side == Side::Right];
  });
}

Fields TrialPairs::evaluate(const NamedExprs& results) const {
  Fields used;
  for (const std::string& name : input_names(values_of(results))) used.emplace(name, inputs_.at(name));
  return bind(Operator(results), host_)(used);
}

}  // namespace opflow
