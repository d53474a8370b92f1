// Working memory for one element, which all who work on it can read.
#pragma once

#include <opflow/backends/opencl/element_writer.hpp>

namespace opflow::opencl {

/// Local memory for a team, and private memory for a work-item that is alone.
class TeamMemory {
 public:
  TeamMemory(ElementWriter& writer, const Plan& plan)
      : writer_(writer), team_(plan.team), each_(plan.team_memory) {}

  /// A team gets the same memory each time. A lone work-item gets new memory, so it may keep values there.
  Term take(int size) {
    code::Builder& code = writer_.code();
    if (team_.size == 1) return code.array("slots", writer_.real(), std::max(size, 1));

    return code.let("slots", code.scratch("lines", writer_.real(), each_ * team_.teams_per_group) +
                                 code::local_id() / team_.size * each_);
  }

  bool is_shared() const { return team_.size > 1; }

  /// Parts what members have done with the memory from what they do next.
  void barrier() {
    if (team_.size > 1) writer_.code().barrier();
  }

  /// Shares `count` pieces of work among the members.
  void share(int count, const std::function<void(const Term&)>& body) {
    writer_.code().loop("line", writer_.member(), count, team_.size, body);
  }

 private:
  ElementWriter& writer_;
  Team team_;
  int each_;
};

/// `sum` + `entry` * `x`. An absent sum is zero.
inline Term add_multiple(code::Builder& code, const std::optional<Term>& sum, double entry, const Term& x) {
  const Term factor = code::literal(kernel::to_word(entry, x->type.dtype), x->type);
  return code.let("sum",
                  sum ? code::multiply_add(factor, x, *sum) : code::apply(Function::Multiply, {factor, x}));
}

/// Replaces a vector, whose entries are `step` apart, by a matrix times it.
inline void multiply_in_place(code::Builder& code, const Matrix& a, const Term& vector, int step) {
  const Term at = code.let("at", vector), zero = code::literal({}, at[0]->type);
  std::vector<std::optional<Term>> sums(a.rows);
  for (int j = 0; j < a.columns; ++j) {
    const Term x = code.let("x", at[j * step]);
    for (int i = 0; i < a.rows; ++i)
      if (a(i, j) != 0) sums[i] = add_multiple(code, sums[i], a(i, j), x);
  }
  for (int i = 0; i < a.rows; ++i) code.assign(at[i * step], sums[i].value_or(zero));
}

}  // namespace opflow::opencl
