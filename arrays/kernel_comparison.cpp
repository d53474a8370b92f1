#include <opflow/arrays/kernel_comparison.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {
namespace {

using kernel::Word;
constexpr std::string_view kComparing = "compare_with_plain";

Array whole_memory(const Array& view) { return view.view({view.impl().entries}, {1}, 0); }

/// With the same strides, and the same entries between.
Array twin_of(const Array& view, const Device& device) {
  const Array memory = Array::uninitialized(view.dtype(), {view.impl().entries}, device);
  write_words(memory, read_words(whole_memory(view)));
  return memory.view(view.extents(), view.strides(), view.offset());
}

/// In memory that holds just the view.
Array strided_array(const std::string& name, DType dtype, const Array::Extents& extents,
                    const Array::Extents& strides, const Device& device) {
  const std::optional<Reach> ends =
      strides.size() == extents.size() ? reach(extents, strides, 0) : std::nullopt;
  if (!ends)
    throw InputError(kComparing,
                     fmt::format("'{}' has the extents {}, and cannot have the strides {}", name,
                                 extents_text(extents), extents_text(strides)),
                     "give a stride for each axis, in entries");
  const std::int64_t entries = count_entries(extents, kComparing) == 0 ? 0 : ends->highest - ends->lowest + 1;
  return Array::uninitialized(dtype, {entries}, device).view(extents, strides, -ends->lowest);
}

void randomize(const Array& memory, std::int64_t integer_limit, std::mt19937_64& random) {
  const DType part = real_part(memory.dtype());
  std::vector<Word> words(memory.size() * parts_of(memory.dtype()));
  const std::int64_t limit = part == DType::Bool ? 2 : integer_limit;
  for (Word& word : words)
    word = is_real(part) ? kernel::to_word(std::generate_canonical<double, 53>(random), part)
                         : Word{.integer = static_cast<std::int64_t>(random() % limit)};
  write_words(memory, words);
}

/// Only axes with indirect subscripts count. Any short axis would leave so few values that all kernels agree.
std::int64_t limit_of_integers(const LoopKernel::Impl& kernel, const LoopParameters& values) {
  std::int64_t limit = 100;
  for (const loop::Statement& statement : kernel.nest.statements)
    for (const loop::Use& use : uses_of(statement))
      for (std::size_t axis = 0;
           const std::int64_t extent : extents_at(kernel.nest.at(use.variable()), values))
        if (!loop::affine(use.access.operand(axis++))) limit = std::clamp<std::int64_t>(extent, 1, limit);
  return limit;
}

Operands random_operands(const LoopKernel::Impl& kernel, const LoopParameters& values,
                         const loop::VariableTypes& types, const KernelComparisonOptions& options) {
  std::mt19937_64 random(options.seed);
  const std::int64_t integer_limit = limit_of_integers(kernel, values);
  Operands operands = options.given;
  for (const std::string& name : arguments_of(kernel.nest)) {
    if (operands.contains(name)) continue;
    const Array::Extents extents = extents_at(kernel.nest.at(name), values, types.entry(name));
    const auto strides = options.strides.find(name);
    const Array array = strided_array(
        name, types.dtype(name), extents,
        strides == options.strides.end() ? dense_strides(extents) : strides->second, options.device);
    randomize(whole_memory(array), integer_limit, random);
    operands.emplace(name, array);
  }
  return operands;
}

/// One kernel with its own copy of the arguments.
class Trial {
 public:
  Trial(LoopKernel kernel, const Operands& arguments, const LoopParameters& parameters, Device device)
      : kernel_(std::move(kernel)), device_(std::move(device)) {
    for (const auto& [name, operand] : arguments)
      operands_.emplace(name, operand.impl().array ? twin_of(*operand.impl().array, device_) : operand);
    for (const std::string& name : kernel_.impl().nest.parameters)
      if (parameters.contains(name)) operands_.emplace(name, parameters.at(name));
    run();
  }

  const Array& array(const std::string& name) const { return *operands_.at(name).impl().array; }

  double best_seconds(int runs) const {
    double best = HUGE_VAL;
    for (int k = 0; k < runs; ++k) {
      const Stopwatch stopwatch;
      run();
      best = std::min(best, stopwatch.seconds());
    }
    return best;
  }

 private:
  void run() const {
    for (const auto& [name, written] : kernel_(operands_, device_)) written.wait();
  }

  LoopKernel kernel_;
  Device device_;
  Operands operands_;
};

/// The indices of the view's entry at a position of its memory.
std::optional<Array::Extents> index_at(const Array& view, std::int64_t position) {
  Array::Extents index(view.rank());
  for (std::int64_t flat = 0, count = view.size(); flat < count; ++flat) {
    std::int64_t at = view.offset(), rest = flat;
    for (int axis = view.rank() - 1; axis >= 0; rest /= view.extents()[axis--])
      at += (index[axis] = rest % view.extents()[axis]) * view.strides()[axis];
    if (at == position) return index;
  }
  return std::nullopt;
}

std::string entry_text(std::span<const Word> parts, DType dtype) {
  if (is_complex(dtype)) return fmt::format("({}, {})", parts[0].real, parts[1].real);
  if (is_real(dtype)) return fmt::format("{}", parts[0].real);
  return is_unsigned(dtype) ? std::to_string(static_cast<std::uint64_t>(parts[0].integer))
                            : std::to_string(parts[0].integer);
}

double allowance(const std::vector<Word>& expected, DType part, std::optional<double> tolerance) {
  const double rounding =
      part == DType::Float32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  double largest = 0;
  for (const Word word : expected)
    if (std::isfinite(word.real)) largest = std::max(largest, std::abs(word.real));
  return largest * tolerance.value_or(1000 * rounding);
}

KernelComparison::Difference difference_of(const std::string& name, const Array& reference, const Array& own,
                                           std::optional<double> tolerance) {
  const DType dtype = own.dtype(), part = real_part(dtype);
  const std::vector<Word> expected = read_words(whole_memory(reference)),
                          found = read_words(whole_memory(own));
  const double allowed = is_real(part) ? allowance(expected, part, tolerance) : 0;
  const auto agree = [&](Word a, Word b) {
    if (!is_real(part)) return a.integer == b.integer;
    return a.real == b.real || std::abs(a.real - b.real) <= allowed ||
           (std::isnan(a.real) && std::isnan(b.real));
  };

  KernelComparison::Difference difference{name};
  const std::size_t parts = parts_of(dtype);
  for (std::size_t at = 0; at < expected.size(); at += parts) {
    const auto one = std::span(expected).subspan(at, parts), other = std::span(found).subspan(at, parts);
    if (std::ranges::equal(one, other, agree) || difference.count++ > 0) continue;
    difference = {name, 1, index_at(own, static_cast<std::int64_t>(at / parts)), entry_text(one, dtype),
                  entry_text(other, dtype)};
  }
  return difference;
}

}  // namespace

KernelComparison compare_with_plain(const LoopKernel& kernel, const LoopParameters& parameters,
                                    const KernelComparisonOptions& options) {
  const LoopKernel::Impl& impl = kernel.impl();
  for (const loop::Names& names :
       {names_of(options.dtypes), names_of(options.strides), names_of(options.given)})
    for (const std::string& name : names)
      loop::check_among(Place(std::string(kComparing)), "argument", name, arguments_of(impl.nest));
  LoopKernel::DTypes dtypes = options.dtypes;
  loop::GivenExtents extents;
  for (const auto& [name, operand] : options.given) {
    dtypes[name] = operand.impl().dtype;
    if (const auto& array = operand.impl().array) {
      impl.check_axes(impl.nest.at(name), array->rank());
      extents[name] = array->extents();
    }
  }
  const LoopParameters values = impl.sizes(parameters, extents).values;
  dtypes = impl.with_defaults(std::move(dtypes));
  const Operands operands = random_operands(impl, values, impl.types(dtypes), options);
  const Trial own(kernel, operands, parameters, options.device);
  const Trial reference(options.reference ? *options.reference : kernel.plain(), operands, parameters,
                        options.device);

  KernelComparison comparison;
  for (const auto& [name, operand] : operands) {
    if (!operand.impl().array) continue;
    const auto difference = difference_of(name, reference.array(name), own.array(name), options.tolerance);
    if (difference.count > 0) comparison.differences.push_back(difference);
  }

  // Only now, since further runs may change the arrays further. A plain form is slow, and runs just once
  // more.
  comparison.seconds = own.best_seconds(3);
  comparison.reference_seconds = reference.best_seconds(1);
  const Counts counts = kernel.counts(dtypes);
  comparison.flops = counts.flops(values);
  comparison.bytes = counts.bytes(values);
  return comparison;
}

std::string to_string(const KernelComparison& comparison) {
  std::string text = comparison.agrees() ? "The results agree.\n" : "";
  for (const auto& [array, count, index, expected, found] : comparison.differences)
    text += fmt::format("'{}' differs in {} of its entries. The first, {}, is {} and should be {}.\n", array,
                        count, index ? array + extents_text(*index) : "outside the view", found, expected);
  return text +
         fmt::format(
             "A call takes {:.3g} s, at {:.3g} GFLOP/s and {:.3g} GB/s; the reference takes {:.3g} s.\n",
             comparison.seconds, comparison.flops / comparison.seconds / 1e9,
             comparison.bytes / comparison.seconds / 1e9, comparison.reference_seconds);
}

}  // namespace opflow
