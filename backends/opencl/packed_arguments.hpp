// A device takes only so many arguments, and OpenCL 1.2 has no tables of pointers. So further numbers come in
// a table, and further buffers as copies within one bundle, at offsets that the table holds.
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

}  // namespace opflow::opencl
