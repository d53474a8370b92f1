#include <opflow/scheduler/conversion.hpp>

#include <algorithm>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>

namespace opflow {
namespace {

using kernel::Word;

/// Finds the entries of an element, or of a batch of them, in one of a conversion's two arrays.
class ElementEntries {
 public:
  ElementEntries(const Indexing& indexing, std::span<const std::int64_t> face_positions, int batch)
      : indexing_(indexing), face_positions_(face_positions), bytes_(size_of(indexing.dtype)) {
    for (int e = 0; e < batch; ++e)
      for (int point = 0; point < indexing.points; ++point)
        for (int c = 0; c < std::ssize(indexing.components); ++c)
          offsets_.push_back(indexing(e, point, c) - indexing.start);
  }

  std::size_t size() const { return offsets_.size(); }

  /// Padding repeats the last point of its face, and a missing face is zeros.
  void read(const void* array, std::int64_t element, std::span<Word> words) const {
    if (indexing_.faces() > 0) std::ranges::fill(words, Word{});
    for_each_part(element, words, [&](std::int64_t start, std::span<Word> part, std::size_t padding) {
      kernel::gather(static_cast<const std::byte*>(array) + start, indexing_.dtype, {offsets_, 1, 0}, part);
      for (Word* next = part.data() + part.size(); padding > 0; --padding, ++next)
        *next = *(next - indexing_.components.size());
    });
  }

  void write(void* array, std::int64_t element, std::span<Word> words) const {
    for_each_part(element, words, [&](std::int64_t start, std::span<Word> part, std::size_t /*padding*/) {
      kernel::scatter(static_cast<std::byte*>(array) + start, indexing_.dtype, {offsets_, 1, 0}, part);
    });
  }

 private:
  /// Calls visit(start in bytes, the words from there, how many more are padding) for the element, or for
  /// each face that the array has of it.
  template <class Visit>
  void for_each_part(std::int64_t element, std::span<Word> words, Visit visit) const {
    const int faces = indexing_.faces();
    if (faces == 0) return visit(indexing_(element, 0, 0) * bytes_, words, 0);
    const std::int64_t each = std::ssize(words) / faces, components = std::ssize(indexing_.components);
    for (int face = 0; face < faces; ++face)
      if (const std::int64_t position = face_positions_[element * faces + face]; position >= 0) {
        const std::int64_t size = indexing_.face_sizes[face] * components;
        visit((indexing_.start + position * components) * bytes_, words.subspan(face * each, size),
              each - size);
      }
  }

  const Indexing& indexing_;
  std::span<const std::int64_t> face_positions_;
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

/// Adds to all of the target's points the sum of the source's, weighted by an element's shifts.
void add_shifts(std::span<const double> shifts, std::span<const Word> in, std::span<Word> out) {
  const std::size_t components = in.size() / shifts.size();
  for (std::size_t c = 0; c < components; ++c) {
    double sum = 0;
    for (std::size_t j = 0; j < shifts.size(); ++j) sum += shifts[j] * in[j * components + c].real;
    for (std::size_t k = c; k < out.size(); k += components) out[k].real += sum;
  }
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
      source.read(from, std::min(e, conversion.elements - 1), in);
      if (changes_kind)
        for (Word& word : in) word = kernel::convert(word, given, matrices.empty() ? wanted : DType::Float64);
      if (!matrices.empty()) change_points(matrices[std::min(e, std::ssize(matrices) - 1)], in, out);
      if (const int points = conversion.from.points; e * points < std::ssize(conversion.shifts))
        add_shifts(std::span(conversion.shifts).subspan(e * points, points), in, out);
      target.write(to, e, matrices.empty() ? in : out);
    }
  });
}

std::size_t count_entries(const std::vector<Segment>& padded) {
  return padded.back().indexing(padded.back().elements, 0, 0);
}

}  // namespace

Indexing Indexing::plain(DType dtype, int points, int components) {
  Indexing indexing{dtype, points, {}, points * components};
  for (int c = 0; c < components; ++c) indexing.components.push_back({c, components});
  return indexing;
}

void Indexing::repeat(int count) {
  points = stored_points = count;
  for (Component& component : components) component.step = 0;
}

void convert(const Conversion& conversion, const void* from, void* to) {
  if (conversion.elements == 0) return;
  // Where an element has few entries, finding it would cost more than copying it. A batch is whole bundles.
  constexpr int kBatch = 64, kFewEntries = 16;
  const bool is_batched = conversion.from.points * std::ssize(conversion.from.components) < kFewEntries &&
                          conversion.matrices.empty() && conversion.face_positions.empty();
  const std::int64_t batched = is_batched ? conversion.elements / kBatch * kBatch : 0;
  if (batched > 0) convert_elements(conversion, from, to, 0, batched, kBatch);
  convert_elements(conversion, from, to, batched, conversion.to.padded(conversion.elements), 1);
}

std::vector<Segment> in_padded_order(const std::vector<Segment>& segments) {
  std::vector<Segment> padded;
  for (std::int64_t start = 0; const auto& [stored, elements] : segments) {
    Indexing indexing =
        Indexing::plain(DType::Float64, stored.points, static_cast<int>(stored.components.size()));
    indexing.start = std::exchange(start, start + elements * indexing.stride);
    padded.push_back({std::move(indexing), elements});
  }
  return padded;
}

void pack(std::span<const double> values, const std::vector<Segment>& segments, void* to) {
  const std::vector<Segment> padded = in_padded_order(segments);
  ensure(values.size() == count_entries(padded), "an array gets a value for each entry");
  for (std::size_t b = 0; b < segments.size(); ++b)
    convert({padded[b].indexing, segments[b].indexing, segments[b].elements}, values.data(), to);
}

std::vector<double> unpack(const void* from, const std::vector<Segment>& segments) {
  const std::vector<Segment> padded = in_padded_order(segments);
  std::vector<double> values(count_entries(padded));
  for (std::size_t b = 0; b < segments.size(); ++b)
    convert({segments[b].indexing, padded[b].indexing, segments[b].elements}, from, values.data());
  return values;
}

}  // namespace opflow
