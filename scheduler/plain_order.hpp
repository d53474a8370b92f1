// The order in which users see an array: element after element, each with its own number of points.
#pragma once

#include <opflow/scheduler/conversion.hpp>
#include <opflow/scheduler/space.hpp>

namespace opflow {

/// It differs from padded order only on faces, where it leaves out the padding of the smaller ones, and may
/// have only some.
class PlainOrder {
 public:
  /// `faces` are the sorted numbers of those that it has; by default all. They and the space must outlive it.
  PlainOrder(const Space& space, const ArrayType& type, const std::vector<std::int64_t>* faces = nullptr);

  std::int64_t points() const { return starts_.back(); }
  std::int64_t points_in(int block) const { return starts_[block + 1] - starts_[block]; }
  std::size_t size() const { return points() * type_.components; }
  /// [element], [element, point] or [element, face, point]; none for a uniform array. If it has only some
  /// faces, or the mesh's elements or faces differ in their points, there is one axis for all points.
  std::vector<std::int64_t> axes() const;

  /// For each block, between its segment and this order. They lack their tables until complete() adds them.
  std::vector<Conversion> outlines(const std::vector<Segment>& stored, bool to_plain) const;
  void complete(Conversion& outline, int block) const;

  // These two work on the host. Missing faces become zeros.
  std::vector<double> from_padded(std::vector<double> values) const;
  std::vector<double> to_padded(std::vector<double> values) const;
  bool is_padded_order() const { return face_sizes_.empty(); }

 private:
  std::span<const std::int64_t> faces_in(int block) const;
  std::vector<double> reordered(std::vector<double> values, bool to_plain) const;

  const Space& space_;
  ArrayType type_;
  const std::vector<std::int64_t>* faces_;
  /// By block and face, its number of points. Empty if nothing is left out.
  std::vector<std::vector<int>> face_sizes_;
  /// Each block's first point, and the end of the last.
  std::vector<std::int64_t> starts_{0};
};

/// The axes() of a complete type, then its shape's. A boundary counts as all faces, unless they are given.
std::vector<std::int64_t> plain_extents(const Space& space, const Type& type,
                                        const std::vector<std::int64_t>* faces = nullptr);

}  // namespace opflow
