// Copies of an array from one layout to another, which may change its dtype and its order on the way.
#pragma once

#include <opflow/core/element/matrix.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// Where the entries of an array lie in a buffer. It is a row of blocks, each of which interleaves the
/// entries of `lanes` elements. Positions within a block count whole vectors of lanes.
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
  /// The size of a block.
  int stride;
  int lanes = 1;
  // Padding, which kernels compute on. It starts as copies of the last element.
  int stored_points = points;
  int element_multiple = 1;
  /// If not 0, the points lie on so many faces, and the array is in plain order with only some of those.
  int faces = 0;

  /// Element, then point, then component.
  static Indexing plain(DType dtype, int points, int components);

  /// Of an element or a ghost.
  std::int64_t operator()(std::int64_t element, int point, int component) const {
    const auto [first, step] = components[component];
    return (element / lanes * stride + first + point * step) * lanes + element % lanes;
  }
  std::int64_t padded(std::int64_t elements) const {
    return (elements + element_multiple - 1) / element_multiple * element_multiple;
  }
  auto operator<=>(const Indexing&) const = default;
};

struct Conversion {
  Indexing from;
  Indexing to;
  std::int64_t elements;
  /// For an array of only some faces: the position of each face of the mesh among them. One that is missing
  /// has -1, and reads as 0.
  std::vector<std::int32_t> face_positions = {};
  /// If the order changes: the source's points × the target's, for each of the first elements. The last is
  /// for all the rest.
  std::vector<Matrix> matrices = {};
};

/// Does it in the host's memory.
void convert(const Conversion& conversion, const void* from, void* to);
// The same from and to plain order, for as many elements as the values fill.
void pack(std::span<const double> values, const Indexing& indexing, void* to);
std::vector<double> unpack(const void* from, const Indexing& indexing, std::size_t size);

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
