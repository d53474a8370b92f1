#include <opflow/scheduler/plain_order.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace opflow {

using kernel::Extent;

PlainOrder::PlainOrder(const Space& space, const ArrayType& type, const std::vector<std::int64_t>* faces)
    : space_(space), type_(type), faces_(faces) {
  bool leaves_out = faces != nullptr;
  for (int b = 0; b < space.block_count(); ++b) {
    const ReferenceElement& element = space.blocks[b].element;
    int each = point_count(type.extent, element);
    if (on_faces(type.extent)) {
      std::vector<int>& sizes = face_sizes_.emplace_back();
      for (int face = 0; face < element.faces; ++face)
        sizes.push_back(points_on_face(type.extent, element, face));
      const int unpadded = std::reduce(sizes.begin(), sizes.end());
      leaves_out = leaves_out || unpadded < each;
      each = unpadded;
    }
    starts_.push_back(starts_.back() + (faces ? 0 : space.elements(type, b) * each));
    if (faces)
      for (const std::int64_t face : faces_in(b))
        starts_.back() += face_sizes_[b][face % space.faces_per_element];
  }
  if (!leaves_out) face_sizes_.clear();
}

std::span<const std::int64_t> PlainOrder::faces_in(int block) const {
  const Space::Block& in = space_.blocks[block];
  const auto from = [&](std::int64_t element) {
    return std::ranges::lower_bound(*faces_, element * space_.faces_per_element);
  };
  return {from(in.first), from(in.first + in.elements)};
}

std::vector<std::int64_t> PlainOrder::axes() const {
  if (type_.extent == Extent::Uniform) return {};
  if (type_.extent == Extent::Element || space_.block_count() > 1 || !is_padded_order()) return {points()};
  const ReferenceElement& element = space_.blocks[0].element;
  const std::int64_t count = space_.elements(type_, 0), each = point_count(type_.extent, element);
  if (on_faces(type_.extent)) return {count, element.faces, each / element.faces};
  return {count, each};
}

std::vector<Conversion> PlainOrder::outlines(const std::vector<Segment>& stored, bool to_plain) const {
  std::vector<Conversion> all;
  for (std::size_t b = 0; b < stored.size(); ++b) {
    const auto& [indexing, elements] = stored[b];
    Indexing plain = Indexing::plain(indexing.dtype, indexing.points, type_.components);
    plain.start = starts_[b] * type_.components;
    if (!is_padded_order()) plain.face_sizes = face_sizes_[b];
    all.push_back(to_plain ? Conversion{indexing, plain, elements} : Conversion{plain, indexing, elements});
  }
  return all;
}

void PlainOrder::complete(Conversion& outline, int block) const {
  if (is_padded_order()) return;
  const std::vector<int>& sizes = face_sizes_[block];
  const std::int64_t faces = std::ssize(sizes), numbers = space_.faces_per_element;
  outline.face_positions.assign(outline.elements * faces, -1);
  std::int64_t position = 0;
  const auto place = [&](std::int64_t slot, std::int64_t face) {
    outline.face_positions[slot * faces + face] = std::exchange(position, position + sizes[face]);
  };
  if (faces_)
    for (const std::int64_t face : faces_in(block))
      place(face / numbers - space_.blocks[block].first, face % numbers);
  else
    for (std::int64_t face = 0; face < outline.elements * faces; ++face) place(face / faces, face % faces);
}

std::vector<double> PlainOrder::reordered(std::vector<double> values, bool to_plain) const {
  if (is_padded_order()) return values;
  std::vector<Segment> padded;
  for (int b = 0; b < space_.block_count(); ++b)
    padded.push_back(
        {Indexing::plain(type_.dtype, point_count(type_.extent, space_.blocks[b].element), type_.components),
         space_.elements(type_, b)});
  std::vector<double> result(to_plain ? size() : space_.size(type_));
  for (int b = 0; Conversion & conversion : outlines(in_padded_order(padded), to_plain)) {
    complete(conversion, b++);
    convert(conversion, values.data(), result.data());
  }
  return result;
}

std::vector<double> PlainOrder::from_padded(std::vector<double> values) const {
  return reordered(std::move(values), true);
}

std::vector<double> PlainOrder::to_padded(std::vector<double> values) const {
  return reordered(std::move(values), false);
}

std::vector<std::int64_t> plain_extents(const Space& space, const Type& type,
                                        const std::vector<std::int64_t>* faces) {
  std::vector<std::int64_t> extents = PlainOrder(space, in_memory(kernel::array_type(type)), faces).axes();
  extents.insert(extents.end(), type.shape->extents.begin(), type.shape->extents.end());
  return extents;
}

}  // namespace opflow
