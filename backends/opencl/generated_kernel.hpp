#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// A kernel, and all that is needed to launch it on any mesh.
struct GeneratedKernel {
  struct Parameter {
    enum class Role : std::uint8_t {
      Input,     ///< A buffer, or a number.
      Output,    ///< It is also the input that it replaces, if any.
      Partials,  ///< For a reduced output: [work-group][component].
      Links,
      Constants,
      Indices,
      FirstElement,
      EndElement,
      FirstPartial,  ///< The row of Partials for the launch's first work-group.
    };
    Role role;
    /// Among the kernel's inputs or outputs.
    int position = 0;
  };

  code::Procedure procedure;
  std::vector<Parameter> parameters;
  /// Matrices and tables, in the order in which the kernel reads them.
  std::vector<double> constants;
  std::vector<std::int32_t> indices;
  int elements_per_group = 1;
};

/// any() and all() need no partial results: whoever finds an exception writes the answer.
inline bool is_flag(Function reduction) { return reduction == Function::And || reduction == Function::Or; }

}  // namespace opflow::opencl
