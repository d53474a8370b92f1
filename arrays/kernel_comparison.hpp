// The automatic test of a transformed loop kernel.
#pragma once

#include <opflow/arrays/loop_kernel.hpp>

namespace opflow {

struct KernelComparisonOptions {
  Device device = Device::preferred();
  /// Of arguments that the kernel leaves open. The default is float64.
  LoopKernel::DTypes dtypes = {};
  /// Of arrays that are not to be contiguous. The entries between theirs must stay as they were.
  std::map<std::string, Array::Extents> strides = {};
  /// Arguments for which random values will not do. Arrays are copied with their strides, and do not change.
  Operands given = {};
  /// For real and complex numbers, as a share of the array's largest. By default 1000 roundings of the dtype.
  std::optional<double> tolerance = {};
  unsigned seed = 1;
  /// What to compare with, in the place of the kernel's plain form.
  std::optional<LoopKernel> reference = {};
};

struct KernelComparison {
  struct Difference {
    std::string array;
    /// How many entries differ.
    std::int64_t count = 0;
    /// The first of them. None if it lies between the entries of a view.
    std::optional<Array::Extents> index;
    std::string expected;
    std::string found;
  };

  /// One for each array that differs.
  std::vector<Difference> differences;
  /// Of one call, once the kernels are built.
  double seconds = 0;
  double reference_seconds = 0;
  /// From the kernel's counts.
  double flops = 0;
  double bytes = 0;

  bool agrees() const { return differences.empty(); }
};

/// Runs the kernel and its plain form on equal random arguments. Reals lie between 0 and 1, and integers are
/// valid subscripts of any axis that has indirect ones. Parameters that are left out come from the extents of
/// given arrays.
KernelComparison compare_with_plain(const LoopKernel& kernel, const LoopParameters& parameters,
                                    const KernelComparisonOptions& options = {});

std::string to_string(const KernelComparison& comparison);

}  // namespace opflow
