// A procedure with its names resolved and C's implicit conversions spelled out, ready to be interpreted.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::host {

struct Script {
  struct Value {
    code::Term::Kind kind;
    code::Type type;
    Function function = {};
    /// The first row of a name or a literal, or else a lane or an axis.
    int index = 0;
    bool reads_memory = false;
    std::vector<Value> operands;
  };

  struct Action {
    code::Statement::Kind kind;
    std::vector<Value> values;
    std::vector<Action> body;
    /// Of a call, whose body assigns the arguments.
    int subroutine = 0;
  };

  struct Array {
    code::Term name;
    int row;
    std::size_t bytes;
  };

  explicit Script(const code::Procedure& procedure);

  code::GroupShape group_shape;
  /// A row holds one word for each work-item, and a vector has a row for each lane.
  int rows = 0;
  std::vector<std::pair<code::Term, int>> parameters;
  std::vector<std::pair<kernel::Word, int>> literals;
  std::vector<Array> arrays;
  std::vector<std::vector<Action>> subroutines;
  std::vector<Action> body;
};

}  // namespace opflow::host
