// What a loop kernel keeps between calls, and one call of it.
#pragma once

#include <opflow/arrays/calling_impl.hpp>
#include <opflow/arrays/loop/callee.hpp>
#include <opflow/arrays/loop/generate.hpp>
#include <opflow/arrays/loop/sizes.hpp>
#include <opflow/arrays/loop/widths.hpp>
#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow {

namespace loop {

/// All that follows from the parameters.
struct Sizes {
  LoopParameters values;
  Magnitudes magnitudes;
  /// The results that must start as zeros, or as what was passed.
  Names kept;
};

using LoadedLaunches = std::vector<std::unique_ptr<Loaded>>;

}  // namespace loop

struct LoopKernel::Impl {
  Impl(loop::Nest nest, loop::Nest plain) : nest(std::move(nest)), plain(std::move(plain)) {}

  const loop::Schedule& schedule() const;
  const loop::VariableTypes& types(const DTypes& dtypes, const loop::Widths& widths = {}) const;
  loop::Widths widths(const DTypes& dtypes, const loop::Bounds& bounds) const;
  const loop::Generated& generated(const loop::Signature& signature) const;
  const loop::LoadedLaunches& loaded(const loop::Signature& signature, Processor& processor) const;
  loop::Sizes sizes(const LoopParameters& given, const loop::GivenExtents& extents) const;

  /// Adds float64 for what is read and has no dtype.
  DTypes with_defaults(DTypes dtypes) const;
  /// Throws an InputError unless these are among its arguments and parameters, and include all that it needs.
  void check_names(const loop::Names& given, const Place& place) const;
  /// Also one that is fixed.
  bool is_parameter(const std::string& name) const {
    return loop::has(nest.parameters, name) || nest.fixed.contains(name);
  }
  /// Throws a TypeError unless it has these axes, with those of its short vector.
  void check_axes(const loop::Variable& variable, std::size_t axes) const;

  const loop::Nest nest;
  const loop::Nest plain;

 private:
  mutable Memo<int, loop::Schedule> schedule_;
  mutable Memo<std::pair<DTypes, loop::Widths>, loop::VariableTypes> types_;
  mutable Memo<loop::Signature, loop::Generated> generated_;
  mutable Memo<std::pair<loop::Signature, Processor*>, loop::LoadedLaunches> loaded_;
  mutable std::mutex sizes_mutex_;
  mutable std::map<std::pair<LoopParameters, loop::GivenExtents>, loop::Sizes> sizes_;
  mutable std::map<std::pair<DTypes, loop::Bounds>, loop::Widths> widths_;
};

namespace loop {

/// An array or a number, as one call has it.
struct Passed {
  DType dtype;
  Extents extents = {};
  Extents strides = {};
  std::int64_t offset = 0;
  const Buffer* buffer = nullptr;
  std::optional<Operand::Impl::Parts> number = {};
};

class Invocation {
 public:
  /// Checks the arguments, adds dense results for those that are missing, and generates the code.
  Invocation(const LoopKernel::Impl& kernel, const LoopParameters& given,
             std::map<std::string, Passed> passed, Processor& processor);

  const Sizes& sizes() const { return sizes_; }
  const Signature& signature() const { return signature_; }
  const std::vector<code::Procedure>& procedures() const { return generated_->procedures; }
  /// Each needs its buffer before a launch.
  Passed& operator[](const std::string& name) { return passed_.at(name); }

  /// It waits only if there are accesses that are checked as they run.
  void launch(std::span<const std::unique_ptr<Loaded>> loaded);

 private:
  void add_arrays(const VariableTypes& types);
  void check_memories() const;
  void run(const std::vector<Step>& steps, LoopParameters& values,
           std::span<const std::unique_ptr<Loaded>> loaded) const;
  Loaded::Argument argument(const Slot& slot, const LoopParameters& values) const;

  const LoopKernel::Impl* kernel_;
  Processor* processor_;
  std::map<std::string, Passed> passed_;
  Sizes sizes_;
  Signature signature_;
  const Generated* generated_;
  /// For temporaries in global memory.
  std::vector<std::unique_ptr<Buffer>> scratch_;
  std::unique_ptr<Buffer> fault_;
};

}  // namespace loop
}  // namespace opflow
