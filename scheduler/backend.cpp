#include <opflow/scheduler/backend.hpp>

#include <opflow/core/mesh/geometry.hpp>

namespace opflow {

std::vector<ElementGroup> group_elements(const Mesh& mesh) {
  const auto round_up = [&](std::int64_t count) {
    return static_cast<std::int32_t>(
        std::min((count + kElementMultiple - 1) / kElementMultiple * kElementMultiple, mesh.element_count()));
  };
  const std::int32_t curved = round_up(mesh.curved_count()), rim_end = round_up(mesh.halo().rim_end);
  const auto rim_first =
      static_cast<std::int32_t>(mesh.halo().rim_first / kElementMultiple * kElementMultiple);
  std::vector<ElementGroup> groups;
  std::int32_t first = 0;
  for (const std::int32_t end : std::set{curved, rim_first, rim_end, round_up(mesh.element_count())}) {
    if (end > first) groups.push_back({first, end, first < curved, rim_first <= first && first < rim_end});
    first = end;
  }
  return groups;
}

Point choose_origin(const Mesh& mesh, DType precision) {
  // Ranks that differ in precision have to meet here, to be told so afterwards.
  const Point nearest = nearest_to_zero(mesh);
  return precision == DType::Float32 ? nearest : Point{};
}

Space Space::of_points(int dimension, DType precision) {
  static const ReferenceElement point{.nodes = 1};
  return {std::nullopt, point, precision, dimension, Communicator(), {}, 0, {}, {}};
}

std::int32_t Space::curved_elements() const {
  std::int32_t end = 0;
  for (const ElementGroup& group : groups)
    if (group.curved) end = group.end;
  return end;
}

std::vector<std::int64_t> Space::extents(const Type& type) const {
  const ArrayType array = kernel::in_memory(kernel::array_type(type));
  const std::int64_t count = elements(array), points = point_count(array.extent, element);
  std::vector<std::int64_t> axes;
  switch (type.domain->kind) {
    case Domain::Kind::Scalar: break;
    case Domain::Kind::Points:
    case Domain::Kind::Element: axes = {count}; break;
    case Domain::Kind::Volume: axes = {count, points}; break;
    case Domain::Kind::Faces:
    case Domain::Kind::Boundary: axes = {count, element.faces, points / element.faces};
  }
  axes.insert(axes.end(), type.shape->extents.begin(), type.shape->extents.end());
  return axes;
}

std::vector<GroupedKernel> split_by_group(const kernel::Kernel& kernel, const Space& space) {
  if (kernel.extent == kernel::Extent::Uniform) return {{kernel, {{0, 1}}}};
  if (kernel.elements) return {{kernel, {{0, kernel.elements}}}};
  if (!kernel.find_straight() && !space.groups.empty()) return {{kernel, space.groups}};
  std::vector<GroupedKernel> variants;
  for (const bool curved : {true, false}) {
    std::vector<ElementGroup> groups = space.groups;
    std::erase_if(groups, [&](const ElementGroup& group) { return group.curved != curved; });
    if (!groups.empty()) variants.push_back({kernel.for_group(curved), groups});
  }
  return variants;
}

std::size_t Backend::bytes(const ArrayType& type) const {
  const bool is_on_mesh = type.extent != kernel::Extent::Uniform && type.elements == 0;
  // OpenCL copies no empty buffer, which a rank without elements would have.
  const std::int64_t slots = std::max<std::int64_t>(is_on_mesh ? space_.slots() : space_.elements(type), 1);
  const Indexing stored = indexing(type);
  return stored.padded(slots) * stored.stride * size_of(type.dtype);
}

double Interval::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace opflow
