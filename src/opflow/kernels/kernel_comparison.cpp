#include <opflow/kernels/kernel_comparison.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/kernels/array_impl.hpp>
#include <opflow/kernels/loop_kernel_impl.hpp>

namespace opflow {
namespace {

using kernel::Word;
constexpr std::string_view kComparing = "compare_with_plain";

Array whole_memory(const Array& view) { return view.view({view.memory().entries}, {1}, 0); }

/// With the same strides, and the same entries between.
Array twin_of(const Array& view, const Device& device) {
  const Array memory = Array::uninitialized(view.dtype(), {view.memory().entries}, device);
  write_words(memory, read_words(whole_memory(view)));
  return memory.view(view.extents(), view.strides(), view.offset());
}

/// In memory that holds just the view.
Array strided_array(const LoopKernel::Argument& argument, const Array::Extents& strides,
                    const Device& device) {
  const std::optional<Reach> ends =
      strides.size() == argument.extents.size() ? reach(argument.extents, strides, 0) : std::nullopt;
  if (!ends)
    throw InputError(
        complaint(kComparing,
                  fmt::format("'{}' has the extents {}, and cannot have the strides {}", argument.name,
                              extents_text(argument.extents), extents_text(strides)),
                  "give a stride for each axis, in entries"));
  const std::int64_t entries =
      count_entries(argument.extents, kComparing) == 0 ? 0 : ends->highest - ends->lowest + 1;
  return Array::uninitialized(argument.dtype.value_or(DType::Float64), {entries}, device)
      .view(argument.extents, strides, -ends->lowest);
}

void randomize(const Array& memory, std::int64_t integer_limit, std::mt19937_64& random) {
  const DType part = real_part(memory.dtype());
  std::vector<Word> words(memory.size() * (is_complex(memory.dtype()) ? 2 : 1));
  const std::int64_t limit = part == DType::Bool ? 2 : integer_limit;
  for (Word& word : words)
    word = is_real(part) ? kernel::to_word(std::generate_canonical<double, 53>(random), part)
                         : Word{.integer = static_cast<std::int64_t>(random() % limit)};
  write_words(memory, words);
}

std::vector<LoopKernel::Argument> typed_arguments(const LoopKernel& kernel, const Parameters& parameters,
                                                  const ComparisonOptions& options,
                                                  LoopKernel::DTypes& dtypes) {
  std::vector<std::string> names;
  for (const LoopKernel::Argument& argument : kernel.arguments(parameters)) {
    names.push_back(argument.name);
    if (argument.is_read) dtypes.emplace(argument.name, argument.dtype.value_or(DType::Float64));
  }
  const auto check_names = [&](const auto& by_name) {
    for (const auto& [name, value] : by_name)
      if (!std::ranges::count(names, name))
        throw InputError(complaint(kComparing, fmt::format("the kernel has no argument '{}'", name),
                                   suggest(name, names)));
  };
  check_names(options.dtypes);
  check_names(options.strides);
  check_names(options.given);
  for (const auto& [name, dtype] : options.dtypes) dtypes[name] = dtype;
  for (const auto& [name, operand] : options.given) dtypes[name] = operand.dtype();
  return kernel.arguments(parameters, dtypes);
}

/// Only axes with indirect subscripts count. Any short axis would leave so few values that all kernels agree.
std::int64_t limit_of_integers(const LoopKernel::Impl& kernel, const Parameters& parameters) {
  const Parameters values = kernel.sizes(parameters, {}).values;
  std::int64_t limit = 100;
  for (const loop::Statement& statement : kernel.nest.statements)
    for (const loop::Use& use : uses_of(statement))
      for (std::size_t axis = 0;
           const std::int64_t extent : extents_at(kernel.nest.at(use.variable()), values))
        if (!loop::affine(use.access.operand(axis++))) limit = std::clamp<std::int64_t>(extent, 1, limit);
  return limit;
}

Operands random_operands(const std::vector<LoopKernel::Argument>& arguments, std::int64_t integer_limit,
                         const ComparisonOptions& options) {
  std::mt19937_64 random(options.seed);
  Operands operands = options.given;
  for (const LoopKernel::Argument& argument : arguments) {
    if (operands.contains(argument.name)) continue;
    const auto strides = options.strides.find(argument.name);
    const Array array = strided_array(
        argument, strides == options.strides.end() ? dense_strides(argument.extents) : strides->second,
        options.device);
    randomize(whole_memory(array), integer_limit, random);
    operands.emplace(argument.name, array);
  }
  return operands;
}

/// One kernel with its own copy of the arguments.
class Trial {
 public:
  Trial(LoopKernel kernel, const Operands& arguments, const Parameters& parameters, Device device)
      : kernel_(std::move(kernel)), device_(std::move(device)) {
    for (const auto& [name, operand] : arguments)
      operands_.emplace(name, operand.array() ? twin_of(*operand.array(), device_) : operand);
    for (const std::string& name : kernel_.parameters())
      if (parameters.contains(name)) operands_.emplace(name, parameters.at(name));
    run();
  }

  const Array& array(const std::string& name) const { return *operands_.at(name).array(); }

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

Comparison::Difference difference_of(const std::string& name, const Array& reference, const Array& own,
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

  Comparison::Difference difference{name};
  const std::size_t parts = is_complex(dtype) ? 2 : 1;
  for (std::size_t at = 0; at < expected.size(); at += parts) {
    const auto one = std::span(expected).subspan(at, parts), other = std::span(found).subspan(at, parts);
    if (std::ranges::equal(one, other, agree) || difference.count++ > 0) continue;
    difference = {name, 1, index_at(own, static_cast<std::int64_t>(at / parts)), entry_text(one, dtype),
                  entry_text(other, dtype)};
  }
  return difference;
}

}  // namespace

Comparison compare_with_plain(const LoopKernel& kernel, const Parameters& parameters,
                              const ComparisonOptions& options) {
  LoopKernel::DTypes dtypes;
  const std::vector<LoopKernel::Argument> arguments = typed_arguments(kernel, parameters, options, dtypes);
  const Operands operands = random_operands(arguments, limit_of_integers(kernel.impl(), parameters), options);
  const Trial own(kernel, operands, parameters, options.device);
  const Trial reference(options.reference ? *options.reference : kernel.plain(), operands, parameters,
                        options.device);

  Comparison comparison;
  for (const auto& [name, operand] : operands)
    if (operand.array())
      comparison.differences.push_back(
          difference_of(name, reference.array(name), own.array(name), options.tolerance));
  std::erase_if(comparison.differences, [](const Comparison::Difference& one) { return one.count == 0; });

  // Only now, since further runs may change the arrays further. A plain form is slow, and runs just once
  // more.
  comparison.seconds = own.best_seconds(3);
  comparison.reference_seconds = reference.best_seconds(1);
  const Counts counts = kernel.counts(dtypes);
  comparison.flops = counts.flops(parameters);
  comparison.bytes = counts.bytes(parameters);
  return comparison;
}

std::string to_string(const Comparison& comparison) {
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
