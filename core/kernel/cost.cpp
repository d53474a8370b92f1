#include <opflow/core/kernel/cost.hpp>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::kernel {
namespace {

constexpr DType kLink = DType::Int32;

Counts::Count count_of(Tally::Amount amount, const std::string& parameter) {
  const auto [once, each] = amount;
  std::string formula = each == 0 ? "" : each == 1 ? parameter : fmt::format("{:.10g} * {}", each, parameter);
  if (once != 0) formula += fmt::format("{}{:.10g}", formula.empty() ? "" : " + ", once);
  return {formula, [amount, parameter](const LoopParameters& values) {
            if (!values.contains(parameter))
              throw InputError("Count::at", fmt::format("'{}' has no value", parameter), "give it one");
            return amount.once + amount.each * static_cast<double>(values.at(parameter));
          }};
}

double nonzeros_in_row(const Matrix& matrix) {
  return static_cast<double>(std::ssize(matrix.values) - std::ranges::count(matrix.values, 0.0)) /
         matrix.rows;
}

class KernelCounter {
 public:
  KernelCounter(const Kernel& kernel, const ReferenceElement& element)
      : kernel_(kernel), graph_(kernel.graph), element_(element), values_(graph_.cone(kernel.roots())) {}

  Counts counts() {
    for (const Id id : values_) count_operations(graph_[id]);
    count_loads();
    for (const auto& [type, values, reduction] : kernel_.outputs) {
      const auto pattern =
          type.extent == Extent::Uniform ? Counts::Pattern::Uniform : Counts::Pattern::Consecutive;
      tally_.add({Counts::Access::Kind::Store, type.dtype, pattern}, at(type.extent, type.components));
      if (reduction) operate(*reduction, type.dtype, at(kernel_.extent, type.components));
    }
    return tally_.in_terms_of(within(Extent::Points, kernel_.extent) ? "points" : "elements");
  }

  Tally::Amount bytes() const {
    Tally::Amount total;
    for (const Id id : values_)
      if (is_in_memory(id)) total += at(graph_[id].extent, size_of(graph_[id].dtype));
    if (reads_neighbours()) total += at(Extent::Face, size_of(kLink));
    for (const Kernel::Output& output : kernel_.outputs)
      total += at(output.type.extent, output.type.components * size_of(output.type.dtype));
    return total;
  }

 private:
  Tally::Amount at(Extent extent, double times = 1) const {
    return extent == Extent::Uniform ? Tally::Amount{.once = times}
                                     : Tally::Amount{.each = times * point_count(extent, element_)};
  }

  bool is_in_memory(Id id) const {
    return graph_[id].kind == Kind::Part &&
           graph_.definition(graph_[id].operands[0]).source != Source::Number;
  }

  double own_columns(const Value& product) const {
    return element_.nodes * static_cast<double>(product.operands.size() - 1);
  }

  bool reads_neighbours() const {
    return std::ranges::any_of(values_, [&](Id id) { return graph_[id].kind == Kind::Exterior; });
  }

  void operate(Function f, DType dtype, Tally::Amount amount) {
    tally_.add({std::string(name(f)), dtype}, amount);
  }

  void count_operations(const Value& value) {
    const auto multiply_add = [&](Tally::Amount amount) {
      for (const Function f : {Function::Multiply, Function::Add}) operate(f, value.dtype, amount);
    };
    if (value.kind == Kind::Apply) operate(value.function, value.dtype, at(value.extent));
    if (value.kind == Kind::Product)
      for (const int matrix : value.matrices)
        multiply_add(at(value.extent, nonzeros_in_row(*graph_.matrix(matrix).entries)));
    if (value.kind == Kind::OwnProduct) multiply_add(at(Extent::Node, own_columns(value)));
    if (value.kind == Kind::Fold) operate(value.function, value.dtype, at(value.folded()));
  }

  void count_loads() {
    const auto load = [&](DType dtype, Extent extent, Counts::Pattern pattern, double times = 1) {
      tally_.add(
          {Counts::Access::Kind::Load, dtype, extent == Extent::Uniform ? Counts::Pattern::Uniform : pattern},
          at(extent, times));
    };
    const std::vector<Id> roots = kernel_.roots();
    std::set<Id> at_own_point(roots.begin(), roots.end());
    for (const Id id : values_)
      if (const Value& value = graph_[id]; value.is_trace() || value.kind == Kind::At)
        load(value.dtype, value.extent,
             value.is_trace() ? Counts::Pattern::Scattered : Counts::Pattern::Consecutive);
      else if (value.kind == Kind::OwnProduct) {
        load(value.dtype, Extent::Node, Counts::Pattern::Consecutive, own_columns(value));
        at_own_point.insert(value.operands.begin() + 1, value.operands.end());
      } else
        at_own_point.insert(value.operands.begin(), value.operands.end());
    for (const Id id : at_own_point)
      if (is_in_memory(id)) load(graph_[id].dtype, graph_[id].extent, Counts::Pattern::Consecutive);
    if (reads_neighbours()) load(kLink, Extent::Face, Counts::Pattern::Consecutive);
  }

  const Kernel& kernel_;
  const Graph& graph_;
  const ReferenceElement& element_;
  std::vector<Id> values_;
  Tally tally_;
};

}  // namespace

Counts Tally::in_terms_of(const std::string& parameter) const {
  Counts counts;
  for (const auto& [operation, amount] : operations_)
    counts.operations[operation] = count_of(amount, parameter);
  for (const auto& [access, amount] : accesses_) counts.accesses[access] = count_of(amount, parameter);
  return counts;
}

Counts counts(const Kernel& kernel, const ReferenceElement& element) {
  return KernelCounter(kernel, element).counts();
}

Cost cost(const Kernel& kernel, const ReferenceElement& element, std::int64_t elements) {
  KernelCounter counter(kernel, element);
  const auto [once, each] = counter.bytes();
  return {once + each * static_cast<double>(elements),
          counter.counts().flops({{"elements", elements}, {"points", elements}})};
}

}  // namespace opflow::kernel
