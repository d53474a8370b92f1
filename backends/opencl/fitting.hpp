// The passes that fit a finished procedure to a device, and what they share.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// Positions among the parameters that a procedure had at first.
struct ArgumentPacking {
  std::vector<std::size_t> direct;
  /// Each has an entry of eight bytes in the table. Unless there are none, the table and the bundle are the
  /// parameters after the direct ones.
  std::vector<std::size_t> packed;
};

/// Leaves the procedure at most `limit` parameters, if it can: constant arrays and images stay direct.
ArgumentPacking pack_arguments(code::Procedure& procedure, std::size_t limit);

/// Of one work-item's private arrays.
std::size_t private_bytes(const code::Procedure& procedure);

/// The buffer, the wave's first group, and the numbers of groups along axes 0 and 1.
constexpr std::size_t kWaveParameters = 4;

/// Appends those parameters. A wave has its groups along axis 0, and counts through the original ones with
/// that axis fastest. The buffer needs private_bytes() for each of its work-items.
void move_private_arrays_to_buffer(code::Procedure& procedure);

/// Padded so that what follows is aligned for any vector.
constexpr std::size_t aligned(std::size_t bytes) {
  constexpr std::size_t kWidestVector = 16 * sizeof(double);
  return (bytes + kWidestVector - 1) / kWidestVector * kWidestVector;
}

/// The name must not end in a digit, as all of a Builder's do.
inline code::Term name_term(std::string name, const code::Type& type) {
  return code::Term({.kind = code::Term::Kind::Name, .type = type, .name = std::move(name)});
}

/// The same address, as a pointer of another type.
inline code::Term reinterpret(const code::Term& pointer, const code::Type& type) {
  return code::Term({code::Term::Kind::Convert, type, {pointer}});
}

/// Applies `rule` to each node, after its operands.
code::Term rewritten(const code::Term& term, const auto& rule) {
  code::Term::Node node = *term.operator->();
  for (code::Term& operand : node.operands) operand = rewritten(operand, rule);
  return rule(std::move(node));
}

/// Visits each statement, and then those in its body.
void for_each_statement(std::vector<code::Statement>& statements, const auto& visit) {
  for (code::Statement& statement : statements) {
    visit(statement);
    for_each_statement(statement.body, visit);
  }
}

}  // namespace opflow::opencl
