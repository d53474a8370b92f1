#include <opflow/scheduler/conversion.hpp>

#include <algorithm>

#include <opflow/core/base/parallel.hpp>

namespace opflow {
namespace {

using kernel::Word;

/// Finds the entries of an element, or of a batch of them, in one of a conversion's two arrays.
class ElementEntries {
 public:
  ElementEntries(const Indexing& indexing, std::span<const std::int32_t> face_positions, int batch)
      : indexing_(indexing), face_positions_(face_positions), bytes_(size_of(indexing.dtype)) {
    for (int e = 0; e < batch; ++e)
      for (int point = 0; point < indexing.points; ++point)
        for (int c = 0; c < std::ssize(indexing.components); ++c) offsets_.push_back(indexing(e, point, c));
  }

  std::size_t size() const { return offsets_.size(); }

  /// Calls visit(start in bytes, entries from there, their words) for the element, or for each face that the
  /// array has of it.
  template <class Visit>
  void for_each_part(std::int64_t element, std::span<Word> words, Visit visit) const {
    const kernel::Selection entries{offsets_, 1, 0};
    if (indexing_.faces == 0) return visit(indexing_(element, 0, 0) * bytes_, entries, words);
    const std::int64_t each = std::ssize(words) / indexing_.faces;
    for (int face = 0; face < indexing_.faces; ++face)
      if (const std::int64_t position = face_positions_[element * indexing_.faces + face]; position >= 0)
        visit(position * each * bytes_, entries, words.subspan(face * each, each));
  }

 private:
  const Indexing& indexing_;
  std::span<const std::int32_t> face_positions_;
  int bytes_;
  std::vector<std::int64_t> offsets_;
};

/// Computes the target's points from `first` on, so many at a time that their sums stay in registers. Both
/// sides go by point, then by component.
template <int kAtOnce = 16>
void change_points(const Matrix& matrix, std::span<const Word> in, std::span<Word> out, int first = 0) {
  const std::size_t components = in.size() / matrix.rows;
  for (; first + kAtOnce <= matrix.columns; first += kAtOnce)
    for (std::size_t c = 0; c < components; ++c) {
      std::array<double, kAtOnce> sums{};
      const double* weights = &matrix.values[first];
      for (std::size_t j = c; j < in.size(); j += components, weights += matrix.columns)
#pragma GCC unroll 16
        for (int k = 0; k < kAtOnce; ++k) sums[k] += weights[k] * in[j].real;
      for (int k = 0; k < kAtOnce; ++k) out[(first + k) * components + c].real = sums[k];
    }
  if constexpr (kAtOnce > 1) change_points<kAtOnce / 2>(matrix, in, out, first);
}

void convert_elements(const Conversion& conversion, const void* from, void* to, std::int64_t first,
                      std::int64_t last, int batch) {
  const ElementEntries source(conversion.from, conversion.face_positions, batch),
      target(conversion.to, conversion.face_positions, batch);
  const std::vector<Matrix>& matrices = conversion.matrices;
  const DType given = conversion.from.dtype, wanted = conversion.to.dtype;
  const bool changes_kind =
      given != wanted && !(is_real(given) && is_real(wanted));  // Storing rounds a real.
  const std::int64_t grain = 16'384 / std::ssize(source) + 1;
  parallel_ranges((last - first) / batch, grain, [&](std::int64_t begin, std::int64_t end) {
    std::vector<Word> in(source.size()), out(target.size());
    for (std::int64_t e = first + begin * batch; e < first + end * batch; e += batch) {
      if (conversion.from.faces > 0) std::ranges::fill(in, Word{});
      source.for_each_part(
          std::min(e, conversion.elements - 1), in, [&](auto start, auto entries, auto words) {
            kernel::gather(static_cast<const std::byte*>(from) + start, given, entries, words);
          });
      if (changes_kind)
        for (Word& word : in) word = kernel::convert(word, given, matrices.empty() ? wanted : DType::Float64);
      if (!matrices.empty()) change_points(matrices[std::min(e, std::ssize(matrices) - 1)], in, out);
      target.for_each_part(e, matrices.empty() ? in : out, [&](auto start, auto entries, auto words) {
        kernel::scatter(static_cast<std::byte*>(to) + start, wanted, entries, words);
      });
    }
  });
}

Indexing doubles_like(const Indexing& indexing) {
  return Indexing::plain(DType::Float64, indexing.points, static_cast<int>(indexing.components.size()));
}

}  // namespace

Indexing Indexing::plain(DType dtype, int points, int components) {
  Indexing indexing{dtype, points, {}, points * components};
  for (int c = 0; c < components; ++c) indexing.components.push_back({c, components});
  return indexing;
}

void convert(const Conversion& conversion, const void* from, void* to) {
  // Where an element has few entries, finding it would cost more than copying it. A batch is whole blocks.
  constexpr int kBatch = 64, kFewEntries = 16;
  const bool is_batched = conversion.from.points * std::ssize(conversion.from.components) < kFewEntries &&
                          conversion.matrices.empty() && conversion.face_positions.empty();
  const std::int64_t batched = is_batched ? conversion.elements / kBatch * kBatch : 0;
  if (batched > 0) convert_elements(conversion, from, to, 0, batched, kBatch);
  convert_elements(conversion, from, to, batched, conversion.to.padded(conversion.elements), 1);
}

void pack(std::span<const double> values, const Indexing& indexing, void* to) {
  const Indexing plain = doubles_like(indexing);
  convert({plain, indexing, std::ssize(values) / plain.stride}, values.data(), to);
}

std::vector<double> unpack(const void* from, const Indexing& indexing, std::size_t size) {
  const Indexing plain = doubles_like(indexing);
  std::vector<double> values(size);
  convert({indexing, plain, std::ssize(values) / plain.stride}, from, values.data());
  return values;
}

}  // namespace opflow
