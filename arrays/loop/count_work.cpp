#include <opflow/arrays/loop/count_work.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/point_count.hpp>

namespace opflow::loop {
namespace {

/// How often each statement, by its count of iterations, does one thing.
using Shares = std::map<std::size_t, double>;

/// Those of the generated code, after its simplifications.
std::vector<Counts::Operation> operations_of(const Statement& statement, const VariableTypes& types) {
  code::Builder code(1);
  InlineFunction::Terms inputs;
  for (const Expr& e : nodes_of(statement.value)) {
    if (!is_load(e) && e.op() != Op::Input) continue;
    const code::Term input =
        code.parameter("input", is_load(e) ? types.scalar_type(name_of(e)) : code::Type{DType::Int32});
    inputs[name_of(spelled(e))].assign(is_load(e) ? types.scalar_count(name_of(e)) : 1, input);
  }
  types.compile(statement)(code, inputs);
  return operations_in(code.finish());
}

Counts::Access kind_of(const Nest& nest, const Statement& statement, const Use& use,
                       const VariableTypes& types) {
  const Shape& entry = types.entry(use.variable());
  const auto stride = stride_along(nest, use, dense_storage(nest.at(use.variable()), entry.extents),
                                   fastest_index(nest, statement));
  return {use.writes ? Counts::Access::Kind::Store : Counts::Access::Kind::Load, types.dtype(use.variable()),
          stride == 0                                    ? Counts::Pattern::Uniform
          : std::abs(stride.value_or(0)) == entry.size() ? Counts::Pattern::Consecutive
                                                         : Counts::Pattern::Scattered};
}

Counts::Count total_of(const Nest& nest, const Shares& shares,
                       const std::shared_ptr<const std::vector<PointCount>>& iterations) {
  Polynomial plain;
  std::string rest;
  for (const auto& [statement, times] : shares)
    if (const auto polynomial = iterations->at(statement).polynomial())
      plain = plain + *polynomial * times;
    else
      rest += fmt::format(" + {}{}", times == 1 ? "" : fmt::format("{} * ", times),
                          iterations->at(statement).text());
  const auto at = [shares, iterations, names = nest.parameters,
                   place = nest.place](const LoopParameters& values) {
    LoopParameters own;
    for (const std::string& name : names) {
      if (!values.contains(name))
        refuse(place, fmt::format("a count needs the parameter '{}'", name), "give it a value");
      own.insert(*values.find(name));
    }
    double total = 0;
    for (const auto& [statement, times] : shares) total += times * iterations->at(statement).at(own);
    return total;
  };
  return {plain.text() == "0" && !rest.empty() ? rest.substr(3) : plain.text() + rest, at};
}

}  // namespace

std::vector<Counts::Operation> operations_in(const code::Procedure& procedure) {
  std::vector<Counts::Operation> all;
  for (const code::Statement& statement : procedure.body) {
    const code::Term& value = statement.terms.back();
    const auto add = [&](Function f) { all.push_back({std::string(name(f)), value->type.dtype}); };
    if (value->kind == code::Term::Kind::Apply) add(value->function);
    if (value->kind == code::Term::Kind::MultiplyAdd)
      std::ranges::for_each(std::array{Function::Multiply, Function::Add}, add);
  }
  return all;
}

Counts count_work(const Nest& nest, const VariableTypes& types) {
  auto iterations = std::make_shared<std::vector<PointCount>>();
  std::map<Counts::Operation, Shares> operations;
  std::map<Counts::Access, Shares> accesses;
  for (const Statement& statement : nest.statements) {
    if (statement.is_barrier()) continue;
    const std::size_t own = iterations->size();
    iterations->emplace_back(statement.instances & nest.assumptions, nest.parameters);
    for (const Counts::Operation& operation : operations_of(statement, types)) ++operations[operation][own];
    for (const Use& use : uses_of(statement)) {
      const Variable& variable = nest.at(use.variable());
      const bool is_number = variable.rank() == 0 && !nest.writes(variable.name);
      if (variable.memory.value_or(code::Memory::Global) >= code::Memory::Global && !is_number)
        accesses[kind_of(nest, statement, use, types)][own] += types.entry(variable.name).size();
    }
  }
  Counts counts;
  for (const auto& [operation, shares] : operations)
    counts.operations[operation] = total_of(nest, shares, iterations);
  for (const auto& [access, shares] : accesses) counts.accesses[access] = total_of(nest, shares, iterations);
  return counts;
}

}  // namespace opflow::loop
