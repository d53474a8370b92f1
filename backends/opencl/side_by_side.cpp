#include <opflow/backends/opencl/side_by_side.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/backends/opencl/fitting.hpp>

namespace opflow::opencl {
namespace {

/// Gives a procedure names of its own, and counts its work-groups from its first.
struct Separator {
  std::string suffix;
  code::Term first = name_term("first" + suffix, {}), end = name_term("end" + suffix, {});

  code::Term operator()(code::Term::Node node) const {
    if (node.kind == code::Term::Kind::Name) node.name += suffix;
    const code::Term term(std::move(node));
    return term->kind == code::Term::Kind::GroupId ? term - first : term;
  }
};

}  // namespace

code::Procedure side_by_side(std::vector<code::Procedure> procedures) {
  using code::Statement;
  if (procedures.size() == 1) return std::move(procedures[0]);
  code::Procedure joined{.group_shape = procedures[0].group_shape};
  for (char letter = 'a'; code::Procedure & procedure : procedures) {
    const Separator own{fmt::format("_{}", letter++)};
    for (const code::Term& parameter : procedure.parameters)
      joined.parameters.push_back(rewritten(parameter, own));
    joined.parameters.insert(joined.parameters.end(), {own.first, own.end});
    joined.register_limit = std::max(joined.register_limit, procedure.register_limit);

    for_each_statement(procedure.body, [&](Statement& statement) {
      for (code::Term& term : statement.terms) term = rewritten(term, own);
    });
    const code::Term has_begun = code::apply(Function::GreaterEqual, {code::group_id(), own.first});
    Statement branch{Statement::Kind::If,
                     {code::apply(Function::And, {has_begun, code::group_id() < own.end})}};
    for (Statement& statement : procedure.body)
      (statement.kind == Statement::Kind::Array ? joined.body : branch.body).push_back(std::move(statement));
    joined.body.push_back(std::move(branch));
  }
  return joined;
}

void JoinedLaunch::add(int work_groups, std::span<const Loaded::Argument> own) {
  arguments.insert(arguments.end(), own.begin(), own.end());
  if (has_bounds_)
    arguments.insert(arguments.end(),
                     {integer_argument(groups[0]), integer_argument(groups[0] + work_groups)});
  groups[0] += work_groups;
}

}  // namespace opflow::opencl
