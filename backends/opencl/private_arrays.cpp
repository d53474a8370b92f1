// A CPU's driver puts private arrays on its threads' stacks, and does not check that they fit. Large ones
// therefore go to a buffer. It has room for a few groups only, so the groups are launched in waves.
#include <algorithm>
#include <set>

#include <opflow/backends/opencl/fitting.hpp>

namespace opflow::opencl {
namespace {

bool is_private_array(const code::Statement& statement) {
  return statement.kind == code::Statement::Kind::Array &&
         statement.terms[0]->type.pointer == code::Memory::Private;
}

std::size_t array_bytes(const code::Statement& array) {
  return aligned(array.terms[1]->literal.integer * code::entry_bytes(array.terms[0]->type));
}

code::Term int64_of(const code::Term& term) { return code::convert(term, {DType::Int64}); }
code::Term byte_count(std::size_t bytes) {
  return code::literal({.integer = static_cast<std::int64_t>(bytes)}, {DType::Int64});
}

/// Turns private pointers into global ones, and the wave's group into the original one.
struct WaveRewriter {
  std::vector<code::Term> group;
  /// A subroutine's own arrays, which are small.
  std::set<std::string> still_private;

  code::Term operator()(code::Term::Node node) const {
    if (node.kind == code::Term::Kind::GroupId) return group[node.operands[0]->literal.integer];
    const auto is_global = [](const code::Term& operand) {
      return operand->type.pointer == code::Memory::Global;
    };
    const bool moves = node.kind == code::Term::Kind::Name ? !still_private.contains(node.name)
                                                           : std::ranges::any_of(node.operands, is_global);
    if (node.type.pointer == code::Memory::Private && moves) node.type.pointer = code::Memory::Global;
    return code::Term(std::move(node));
  }

  void rewrite(std::vector<code::Statement>& statements) {
    for_each_statement(statements, [&](code::Statement& statement) {
      if (is_private_array(statement)) still_private.insert(statement.terms[0]->name);
      for (code::Term& term : statement.terms) term = rewritten(term, *this);
    });
  }
};

}  // namespace

std::size_t private_bytes(const code::Procedure& procedure) {
  std::size_t total = 0;
  for (const code::Statement& statement : procedure.body)
    if (is_private_array(statement)) total += array_bytes(statement);
  return total;
}

void move_private_arrays_to_buffer(code::Procedure& procedure) {
  using code::Memory, code::Statement, code::Term;
  const Term buffer = name_term("wave_buffer", {DType::UInt8, 1, Memory::Global});
  const Term first = name_term("wave_first", {DType::Int64});
  const Term along_x = name_term("wave_groups_x", {DType::Int64}),
             along_y = name_term("wave_groups_y", {DType::Int64});
  procedure.parameters.insert(procedure.parameters.end(), {buffer, first, along_x, along_y});

  std::vector<Statement> prologue;
  const auto let = [&](const std::string& name, const Term& value) {
    return prologue.emplace_back(Statement{Statement::Kind::Let, {name_term(name, value->type), value}})
        .terms[0];
  };
  const auto divide = [](Function f, const Term& a, const Term& b) { return code::apply(f, {a, b}); };
  const Term group = let("wave_group", first + int64_of(code::group_id()));
  const Term row = let("wave_row", divide(Function::FloorDivide, group, along_x));
  WaveRewriter rewriter{{let("wave_x", code::convert(group - row * along_x, {})),
                         let("wave_y", code::convert(divide(Function::Modulo, row, along_y), {})),
                         let("wave_z", code::convert(divide(Function::FloorDivide, row, along_y), {}))}};
  Term item = int64_of(code::group_id());
  for (int axis = 2; axis >= 0; --axis) item = item * procedure.group_shape[axis] + code::local_id(axis);
  const Term own = let("wave_own", buffer + item * byte_count(private_bytes(procedure)));

  for (std::size_t offset = 0; Statement & statement : procedure.body) {
    if (!is_private_array(statement)) continue;
    const Term name = rewritten(statement.terms[0], rewriter), start = own + byte_count(offset);
    offset += array_bytes(statement);
    statement = {Statement::Kind::Let, {name, reinterpret(start, name->type)}};
  }
  rewriter.rewrite(procedure.body);
  for (code::Subroutine& subroutine : procedure.subroutines) {
    for (Term& parameter : subroutine.parameters) parameter = rewritten(parameter, rewriter);
    rewriter.rewrite(subroutine.body);
  }
  procedure.body.insert(procedure.body.begin(), prologue.begin(), prologue.end());
}

}  // namespace opflow::opencl
