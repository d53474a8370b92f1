// Copies of an array from one layout to another, which may change its dtype and its order on the way.
#pragma once

#include <opflow/core/element/matrix.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// Where the entries of elements of one shape lie in a buffer. They are a row of *bundles*, each of which
/// interleaves the entries of `lanes` elements. Positions within a bundle count whole vectors of lanes.
struct Indexing {
  /// Its position at point 0, and what each further point adds.
  struct Component {
    int first;
    int step;

    auto operator<=>(const Component&) const = default;
  };

  DType dtype;
  int points;
  /// Each full group of four lies like the one before, at a constant distance.
  std::vector<Component> components;
  /// The size of a bundle.
  int stride;
  int lanes = 1;
  // Padding, which kernels compute on. It starts as copies of the last element.
  int stored_points = points;
  int element_multiple = 1;
  /// The entry of the buffer at which the first bundle starts.
  std::int64_t start = 0;
  /// Unless it is empty, the array is in plain order, and has only so many points of each face, or none.
  std::vector<int> face_sizes = {};

  /// Element, then point, then component.
  static Indexing plain(DType dtype, int points, int components);

  /// Lets the only point of each element stand for so many, to be read.
  void repeat(int count);

  /// Of an element or a ghost.
  std::int64_t operator()(std::int64_t element, int point, int component) const {
    const auto [first, step] = components[component];
    return start + (element / lanes * stride + first + point * step) * lanes + element % lanes;
  }
  int faces() const { return static_cast<int>(face_sizes.size()); }
  std::int64_t padded(std::int64_t elements) const {
    return (elements + element_multiple - 1) / element_multiple * element_multiple;
  }
  auto operator<=>(const Indexing&) const = default;
};

/// One block's part of an array.
struct Segment {
  Indexing indexing;
  /// Without ghosts.
  std::int64_t elements;
};

/// The same elements and points, in float64 and in padded order.
std::vector<Segment> in_padded_order(const std::vector<Segment>& segments);

/// Of one segment.
struct Conversion {
  Indexing from;
  Indexing to;
  std::int64_t elements;
  /// If a side has `face_sizes`: the first point there of each element's faces. One that is missing has -1,
  /// and reads as 0.
  std::vector<std::int64_t> face_positions = {};
  /// If the order changes: the source's points × the target's, for each of the first elements. The last is
  /// for all the rest.
  std::vector<Matrix> matrices = {};
  /// With one matrix: for each of the first elements and each of the source's points, a number to add to all
  /// of that row.
  std::vector<double> shifts = {};
};

/// Does it in the host's memory.
void convert(const Conversion& conversion, const void* from, void* to);
// The same from and to padded order.
void pack(std::span<const double> values, const std::vector<Segment>& segments, void* to);
std::vector<double> unpack(const void* from, const std::vector<Segment>& segments);

/// A conversion, made ready for one backend. It is one kernel.
class Converter {
 public:
  virtual ~Converter() = default;
  virtual std::string source() const { return {}; }
  /// Must precede launch(). Tells whether the kernel was in no cache.
  virtual bool build() { return false; }
  /// The source starts at entry `first` of its buffer. Safe from several threads.
  virtual void launch(const Buffer& from, std::int64_t first, Buffer& to) const = 0;
};

}  // namespace opflow
