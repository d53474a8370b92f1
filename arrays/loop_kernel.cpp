// A loop kernel as a value: its transformations, its caches, and what it tells of itself.
#include <opflow/arrays/loop_kernel.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/count_work.hpp>
#include <opflow/arrays/loop/read.hpp>
#include <opflow/arrays/loop/transformations.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/backends/opencl/printer.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

using loop::Nest;

/// Enough for any program that repeats its sizes.
constexpr std::size_t kSizesKept = 256;

std::shared_ptr<const LoopKernel::Impl> read_kernel(std::string_view domain, std::string_view statements,
                                                    const LoopKernel::Callees& callees, const Place& place) {
  loop::Callees transformed, plain;
  for (const auto& [name, callee] : callees) {
    transformed[name] = &callee.impl().nest;
    plain[name] = &callee.impl().plain;
  }
  const Nest nest = loop::read_nest(domain, statements, transformed, place);
  return std::make_shared<LoopKernel::Impl>(
      nest, callees.empty() ? nest : loop::read_nest(domain, statements, plain, place));
}

/// For a change to how the loops run.
template <class Change, class... Arguments>
std::shared_ptr<const LoopKernel::Impl> rescheduled(const LoopKernel::Impl& kernel, Change change,
                                                    const Arguments&... arguments) {
  Nest nest = kernel.nest;
  change(nest, arguments...);
  return std::make_shared<LoopKernel::Impl>(std::move(nest), kernel.plain);
}

/// For a change to what the kernel takes, which its plain form shares.
template <class Change, class... Arguments>
std::shared_ptr<const LoopKernel::Impl> redeclared(const LoopKernel::Impl& kernel, Change change,
                                                   const Arguments&... arguments) {
  Nest nest = kernel.nest, plain = kernel.plain;
  change(nest, arguments...);
  change(plain, arguments...);
  return std::make_shared<LoopKernel::Impl>(std::move(nest), std::move(plain));
}

}  // namespace

const loop::Schedule& LoopKernel::Impl::schedule() const {
  return schedule_.get(0, [&] { return loop::Schedule(nest); });
}

const loop::VariableTypes& LoopKernel::Impl::types(const DTypes& dtypes, const loop::Widths& widths) const {
  return types_.get({dtypes, widths}, [&] {
    try {
      return loop::VariableTypes(schedule().nest, dtypes, widths);
    } catch (const TypeError&) {
      // The plain form has the same fault, and tells it in the user's own indices.
      [[maybe_unused]] const loop::VariableTypes again(plain, dtypes, widths);
      throw;
    }
  });
}

loop::Widths LoopKernel::Impl::widths(const DTypes& dtypes, const loop::Bounds& bounds) const {
  const std::scoped_lock lock(sizes_mutex_);
  if (const auto known = widths_.find({dtypes, bounds}); known != widths_.end()) return known->second;
  if (widths_.size() >= kSizesKept) widths_.clear();
  return widths_[{dtypes, bounds}] = loop::widths_for(plain, dtypes, bounds);
}

const loop::Generated& LoopKernel::Impl::generated(const loop::Signature& signature) const {
  return generated_.get(signature, [&] { return loop::Generated(schedule(), signature); });
}

const loop::LoadedLaunches& LoopKernel::Impl::loaded(const loop::Signature& signature,
                                                     Processor& processor) const {
  return loaded_.get({signature, &processor}, [&] {
    loop::LoadedLaunches all;
    for (const code::Procedure& procedure : generated(signature).procedures)
      all.push_back(processor.load(procedure));
    return all;
  });
}

loop::Sizes LoopKernel::Impl::sizes(const LoopParameters& given, const loop::GivenExtents& extents) const {
  const std::scoped_lock lock(sizes_mutex_);
  if (const auto known = sizes_.find({given, extents}); known != sizes_.end()) return known->second;
  LoopParameters open = given;
  for (const auto& [name, value] : nest.fixed)
    if (const auto passed = open.extract(name); passed && passed.mapped() != value)
      loop::refuse(nest.place,
                   fmt::format("'{}' is fixed to {}, but is passed {}", name, value, passed.mapped()),
                   "leave it out");
  loop::Sizes sizes{loop::solve_parameters(nest, open, extents)};
  sizes.magnitudes = loop::magnitudes_at(nest, sizes.values);
  for (const std::string& name : results_of(nest))
    if (loop::needs_contents(plain, plain.at(name), sizes.values)) sizes.kept.push_back(name);
  if (sizes_.size() >= kSizesKept) sizes_.clear();
  return sizes_[{given, extents}] = sizes;
}

LoopKernel::DTypes LoopKernel::Impl::with_defaults(DTypes dtypes) const {
  for (const auto& [name, dtype] : dtypes)
    loop::check_among(nest.place, "argument", name, arguments_of(nest));
  for (const loop::Variable& variable : nest.variables)
    if (!variable.dtype && is_input(nest, variable)) dtypes.emplace(variable.name, DType::Float64);
  return dtypes;
}

void LoopKernel::Impl::check_names(const loop::Names& given, const Place& place) const {
  loop::Names known = arguments_of(nest);
  loop::add_names(known, nest.parameters);
  for (const std::string& name : given)
    if (!nest.fixed.contains(name)) loop::check_among(place, "argument", name, known);
  for (const std::string& name : arguments_of(nest))
    if (!loop::has(given, name) && !nest.writes(name) && !nest.users(name).empty())
      loop::refuse(place, fmt::format("the kernel needs the argument '{}'", name),
                   "pass it; a temporary is made with 'let'");
}

void LoopKernel::Impl::check_axes(const loop::Variable& variable, std::size_t axes) const {
  const std::size_t needed = variable.extents->size() + variable.entry.value_or(Shape{}).extents.size();
  // Only inference tells whether a result is made of short vectors.
  if (axes == needed || (axes > needed && !variable.entry && nest.writes(variable.name))) return;
  throw TypeError(
      variable.place,
      fmt::format("'{}' has {} axes in the kernel, but is passed {}", variable.name, needed, axes),
      "give it a subscript for each axis, or declare its last axis a short vector with vector(4)");
}

LoopKernel::LoopKernel(std::string_view domain, std::string_view statements, const Callees& callees,
                       const Place& place)
    : impl_(read_kernel(domain, statements, callees, place)) {}

LoopKernel LoopKernel::split(const std::string& loop, int factor, LoopTag outer, LoopTag inner) const {
  return LoopKernel(rescheduled(*impl_, loop::split_loop, loop, factor, outer, inner));
}

LoopKernel LoopKernel::tag(const std::string& loop, LoopTag tag) const {
  return LoopKernel(rescheduled(*impl_, loop::tag_loop, loop, tag));
}

LoopKernel LoopKernel::reorder(const std::vector<std::string>& loops) const {
  return LoopKernel(rescheduled(*impl_, loop::reorder_loops, loops));
}

LoopKernel LoopKernel::prefetch(const std::string& array, const std::vector<std::string>& loops) const {
  return LoopKernel(rescheduled(*impl_, loop::request_prefetch, array, loops));
}

LoopKernel LoopKernel::split_axis(const std::string& array, int axis, int factor, AxisOrder order) const {
  return LoopKernel(redeclared(*impl_, loop::split_axis, array, axis, factor, order));
}

LoopKernel LoopKernel::fix(const LoopParameters& values) const {
  return LoopKernel(redeclared(*impl_, loop::fix_parameters, values));
}

LoopKernel LoopKernel::assume(std::string_view condition) const {
  return LoopKernel(redeclared(*impl_, loop::assume, condition));
}

LoopKernel LoopKernel::simplify_indices() const {
  return LoopKernel(rescheduled(*impl_, loop::simplify_indices));
}

LoopKernel LoopKernel::plain() const {
  return LoopKernel(std::make_shared<Impl>(impl_->plain, impl_->plain));
}

Counts LoopKernel::counts(const DTypes& dtypes) const {
  return loop::count_work(impl_->schedule().nest, impl_->types(impl_->with_defaults(dtypes)));
}

std::string LoopKernel::source(const DTypes& dtypes) const {
  const Nest& nest = impl_->nest;
  loop::Signature signature{impl_->with_defaults(dtypes)};
  for (const std::string& name : arguments_of(nest))
    if (nest.at(name).rank() == 0 && !nest.at(name).entry && !nest.writes(name))
      signature.storage[name].is_number = true;
  std::string text;
  for (const code::Procedure& procedure : impl_->generated(signature).procedures)
    text += opencl::print(procedure).text;
  return text;
}

std::string to_string(const LoopKernel& kernel) { return to_string(kernel.impl().nest); }

}  // namespace opflow
