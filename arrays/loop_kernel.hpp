// Kernels written as loops over arrays. docs/loop-kernels.md has their language.
#pragma once

#include <opflow/arrays/calling.hpp>
#include <opflow/arrays/loop/loop_tag.hpp>
#include <opflow/core/kernel/counts.hpp>

namespace opflow {

/// An immutable value, safe to share between threads. A transformation gives a new kernel that computes the
/// same. Where it cannot, as with a race, there is an InputError before anything is launched.
class LoopKernel {
 public:
  using Callees = std::map<std::string, LoopKernel>;
  using DTypes = std::map<std::string, DType>;

  /// LoopKernel("{[i,j]: 0 <= i,j < n}", "b[i,j] = 2*a[j,i]")
  LoopKernel(std::string_view domain, std::string_view statements, const Callees& callees = {},
             const Place& place = Here::current());

  /// Makes two loops of one, so that i = factor * i_outer + i_inner.
  [[nodiscard]] LoopKernel split(const std::string& loop, int factor, LoopTag outer = LoopTag::Sequential,
                                 LoopTag inner = LoopTag::Sequential) const;
  [[nodiscard]] LoopKernel tag(const std::string& loop, LoopTag tag) const;
  /// Nests these loops in this order, from the outside in. Other loops keep their places.
  [[nodiscard]] LoopKernel reorder(const std::vector<std::string>& loops) const;
  /// Has each group copy to local memory what its work-items read of `array` in one run of `loops`.
  [[nodiscard]] LoopKernel prefetch(const std::string& array,
                                    const std::vector<std::string>& loops = {}) const;
  /// Gives the array two axes in the place of one.
  [[nodiscard]] LoopKernel split_axis(const std::string& array, int axis, int factor,
                                      AxisOrder order = AxisOrder::C) const;
  [[nodiscard]] LoopKernel fix(const LoopParameters& values) const;
  /// Such as "n >= 1 and n mod 16 = 0". The code relies on it, and each call checks it.
  [[nodiscard]] LoopKernel assume(std::string_view condition) const;
  /// Rewrites subscripts as the domain allows, which generated code does in any case.
  [[nodiscard]] LoopKernel simplify_indices() const;
  /// With the same arguments, but no loop split, tagged or reordered, and nothing prefetched.
  [[nodiscard]] LoopKernel plain() const;

  /// Runs on the arrays' device, or without any on `device`, and gives the arrays that are written. Those
  /// that are not among the arguments start as zeros. Parameters that are left out come from the arrays'
  /// extents.
  ByName<Array> operator()(const Operands& arguments, const std::optional<Device>& device = {}) const;

  // For contiguous arrays. What is read and has no dtype, here or in the kernel, is float64.
  Counts counts(const DTypes& dtypes = {}) const;
  /// The OpenCL C of each launch.
  std::string source(const DTypes& dtypes = {}) const;

  struct Impl;
  explicit LoopKernel(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Its arguments, temporaries, loops and statements, as they will run.
std::string to_string(const LoopKernel& kernel);

/// The kernel as one instruction of an operator. A field's axes are its domain's and then its shape's. A
/// parameter that no extent gives is a literal. It gives each array that is written; arguments do not change.
ByName<Expr> call(const LoopKernel& kernel, const NamedExprs& arguments, const CallOptions& options = {},
                  Here here = Here::current());

}  // namespace opflow
