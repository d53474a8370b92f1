// The automatic test of a transformed loop kernel.
#pragma once

#include <opflow/arrays/loop_kernel.hpp>

OPFLOW_BEGIN_API

struct KernelComparisonOptions {
  Device device = Device::preferred();
  /// The dtypes of arguments that the kernel leaves open. The default is float64.
  LoopKernel::DTypes dtypes = {};
  /// The strides of arrays that are not to be contiguous. The kernel must not write between their entries.
  std::map<std::string, Array::Extents> strides = {};
  /// Arguments to use in place of random ones. Arrays are copied with their strides, and do not change.
  Operands given = {};
  /// Relative to an array's largest entry. The default is 1000 rounding errors of the dtype.
  std::optional<double> tolerance = {};
  unsigned seed = 1;
  /// Replaces the plain form.
  std::optional<LoopKernel> reference = {};
};

struct KernelComparison {
  struct Difference {
    std::string array;
    /// How many entries differ.
    std::int64_t count = 0;
    /// The first that differs. It is empty if that entry lies between those of a view.
    std::optional<Array::Extents> index;
    std::string expected;
    std::string found;
  };

  /// One for each array that differs.
  std::vector<Difference> differences;
  /// The time of one call, without building.
  double seconds = 0;
  double reference_seconds = 0;
  double flops = 0;
  double bytes = 0;

  bool agrees() const { return differences.empty(); }
};

/// Runs a kernel and its plain form on the same random arguments. Real arguments lie between 0 and 1, and
/// integers are valid as subscripts. Parameters that are left out come from the extents of given arrays.
KernelComparison compare_with_plain(const LoopKernel& kernel, const LoopParameters& parameters,
                                    const KernelComparisonOptions& options = {});

std::string to_string(const KernelComparison& comparison);

OPFLOW_END_API
