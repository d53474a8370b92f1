// Kernels written as loops over arrays. docs/loop-kernels.md has their language.
#pragma once

#include <opflow/arrays/calling.hpp>
#include <opflow/arrays/loop/loop_tag.hpp>
#include <opflow/core/kernel/counts.hpp>

OPFLOW_BEGIN_API

/// Transformations give new kernels that compute the same. If one would not, as with a race, there is an
/// InputError before anything is launched. A kernel is immutable.
class LoopKernel {
 public:
  using Callees = std::map<std::string, LoopKernel>;
  using DTypes = std::map<std::string, DType>;

  /// For example, LoopKernel("{[i,j]: 0 <= i,j < n}", "b[i,j] = 2*a[j,i]").
  LoopKernel(std::string_view domain, std::string_view statements, const Callees& callees = {},
             const Place& place = Here::current());

  /// Makes two loops, with i = factor * i_outer + i_inner.
  [[nodiscard]] LoopKernel split(const std::string& loop, int factor, LoopTag outer = LoopTag::Sequential,
                                 LoopTag inner = LoopTag::Sequential) const;
  [[nodiscard]] LoopKernel tag(const std::string& loop, LoopTag tag) const;
  /// List the outermost first. Other loops stay where they are.
  [[nodiscard]] LoopKernel reorder(const std::vector<std::string>& loops) const;
  /// Copies to local memory what a work-group reads in one run of `loops`.
  [[nodiscard]] LoopKernel prefetch(const std::string& array,
                                    const std::vector<std::string>& loops = {}) const;
  [[nodiscard]] LoopKernel split_axis(const std::string& array, int axis, int factor,
                                      AxisOrder order = AxisOrder::C) const;
  [[nodiscard]] LoopKernel fix(const LoopParameters& values) const;
  /// Promises a condition such as "n mod 16 = 0". The code relies on it, and each call checks it.
  [[nodiscard]] LoopKernel assume(std::string_view condition) const;
  /// Simplifies subscripts as the domain allows. Generated code does so in any case.
  [[nodiscard]] LoopKernel simplify_indices() const;
  /// Undoes splits, tags, reorderings and prefetches.
  [[nodiscard]] LoopKernel plain() const;

  /// Returns the written arrays. It runs on the arrays' device, or on `device` if there are none. Written
  /// arrays that are not given start as zeros. Parameters that are left out come from the arrays' extents.
  ByName<Array> operator()(const Operands& arguments, const std::optional<Device>& device = {}) const;

  // These two assume contiguous arrays, and float64 for any input whose dtype is not given.
  Counts counts(const DTypes& dtypes = {}) const;
  /// The kernel's OpenCL C.
  std::string source(const DTypes& dtypes = {}) const;

  struct OPFLOW_INTERNAL Impl;
  explicit LoopKernel(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

std::string to_string(const LoopKernel& kernel);

/// Makes it an instruction of an operator. A field's axes are those of to_array(), but an array with one
/// subscript takes all of a field's points along it, on any mesh. A parameter that no extent gives must be a
/// literal. The results are the written arrays; arguments do not change.
ByName<Expr> call(const LoopKernel& kernel, const NamedExprs& arguments, const CallOptions& options = {},
                  Here here = Here::current());

struct StencilOptions {
  /// The device that the tiles are chosen for.
  Device device = Device::preferred();
  /// "lanes" or "tiles". The first gives each work-item long rows, and the second stages a work-group's
  /// points in local memory. The default is OPFLOW_MAPPING, or else the fastest for the device.
  std::string mapping = {};
  /// A tile's extents along the last axes. There may be up to three. The default fits the device.
  std::vector<int> tile = {};
};

/// Runs the statements at each point of a grid that is at least `ghosts` from its ends. For example:
///   stencil({"i", "j"}, 1, "v[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]")
/// An axis that is subscripted with i plus a number has the grid's extent n_i, ghosts included, unless its
/// array's extents are declared.
LoopKernel stencil(const std::vector<std::string>& indices, int ghosts, std::string_view statements,
                   const StencilOptions& options = {}, const Place& place = Here::current());

OPFLOW_END_API
