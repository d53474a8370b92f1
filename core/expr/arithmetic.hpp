// What the pointwise functions mean. All that the host computes, it computes with these.
#pragma once

#include <array>
#include <span>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/function.hpp>

namespace opflow::kernel {

/// A number of any real, integer or bool dtype, widened. Its dtype says which member is in use.
union Word {
  double real;
  std::int64_t integer;
};

Word to_word(double number, DType dtype);
double to_double(Word word, DType dtype);

/// out[i] = f(in[0][i], ...), rounded or wrapped as `dtype` would be. That is the dtype of the operands,
/// but for the condition of Where.
void compute(Function f, DType dtype, std::span<Word> out, const std::array<const Word*, 3>& in);
Word compute(Function f, DType dtype, Word a, Word b = {}, Word c = {});

/// Reals become integers by truncation and saturate; NaN becomes 0.
Word convert(Word word, DType from, DType to);

/// The result of reducing nothing with Add, Min, Max, And or Or.
Word neutral(Function f, DType dtype);

/// Reduces in pairs, so that rounding errors grow with the logarithm of the length. Overwrites `terms`.
Word fold(Function f, DType dtype, std::span<Word> terms);

/// Entry `index` of an array of `dtype`.
Word load(const void* array, std::size_t index, DType dtype);
void store(void* array, std::size_t index, DType dtype, Word word);

/// One component, at some points of an array in plain order.
struct Selection {
  std::span<const std::int64_t> points;
  int components;
  int component;

  std::int64_t index(std::size_t i) const { return points[i] * components + component; }
};

void gather(const void* array, DType dtype, Selection from, std::span<Word> words);
void scatter(void* array, DType dtype, Selection to, std::span<const Word> words);

}  // namespace opflow::kernel
