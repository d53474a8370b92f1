#include <opflow/core/kernel/neighbour_points.hpp>

#include <opflow/core/base/memo.hpp>

namespace opflow::kernel {

const MeetingPoints& neighbour_points(Extent stored, const ReferenceElement& own,
                                      const ReferenceElement& neighbour) {
  static Memo<std::tuple<const ReferenceElement*, const ReferenceElement*, Extent>, MeetingPoints> built;
  return built.get({&own, &neighbour, stored}, [&] {
    if (stored == Extent::Node) return meeting_nodes(own, neighbour);
    if (stored == Extent::FaceNode) return meeting_face_nodes(own, neighbour);
    if (degree_of(stored)) return meeting_grid_points(own, neighbour, degree_of(stored));
    MeetingPoints rows;
    for (int row = 0; row < neighbour.faces * neighbour.orientations; ++row)
      rows.push_back({stored == Extent::Face ? row / neighbour.orientations : 0});
    return rows;
  });
}

}  // namespace opflow::kernel
