#include <opflow/io/mesh/gmsh.hpp>

#include <numbers>
#include <set>

#include <fmt/core.h>

#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow {
namespace {

using namespace points;

using VertexSet = std::set<std::int32_t>;
/// Sorted vertices.
using FaceKey = std::vector<std::int32_t>;

FaceKey face_key(std::span<const std::int32_t> vertices) {
  FaceKey key(vertices.begin(), vertices.end());
  std::ranges::sort(key);
  return key;
}

VertexSet members(const PeriodicSide& side, std::int32_t PeriodicSide::value_type::* which) {
  VertexSet vertices;
  for (const auto& pair : side) vertices.insert(pair.*which);
  return vertices;
}

constexpr auto kOwn = &PeriodicSide::value_type::first, kMaster = &PeriodicSide::value_type::second;

Point image_of(const Point& point, const GmshFile::Periodic::Map& map) {
  Point image{};
  for (int row = 0; row < 3; ++row)
    image[row] = dot({map[4 * row], map[4 * row + 1], map[4 * row + 2]}, point) + map[4 * row + 3];
  return image;
}

Point translation_of(const GmshFile::Periodic::Map& map) { return {map[3], map[7], map[11]}; }

GmshFile::Periodic::Map scale_translation(GmshFile::Periodic::Map map, double factor) {
  for (int row = 0; row < 3; ++row) map[4 * row + 3] *= factor;
  return map;
}

/// Gmsh applies Mesh.ScalingFactor to the nodes and not to the maps, and does not save it. Points that are a
/// period apart tell it, and those of the longest period do so with the least rounding.
struct ScalingFactor {
  double value = 1;
  double period = 0;

  void measure(const Point& point, const Point& master, const GmshFile::Periodic::Map& map) {
    const Point shift = translation_of(map);
    if (length(shift) <= period) return;
    period = length(shift);
    const Point turned = image_of(master, scale_translation(map, 0));
    value = length(point - turned) / period;
  }
};

class SideMatcher {
 public:
  SideMatcher(const GmshFile& file, const TagIndex& index, const MeshDescription& mesh)
      : file_(file), index_(index), mesh_(mesh), is_corner_(mesh.vertices.size()) {
    for (const std::int32_t vertex : mesh.elements) is_corner_[vertex] = true;
    for (std::int32_t vertex = 0; vertex < std::ssize(is_corner_); ++vertex) {
      if (!is_corner_[vertex]) continue;
      corners_.push_back(vertex);
      bounds_.include(mesh.vertices[vertex]);
    }
    const GmshFile::Elements& faces = file.elements[mesh.dimension - 1];
    for (std::size_t face = 0; face < faces.tags.size(); ++face)
      for (const std::uint64_t node : faces.nodes_of(face)) add_corner(node, on_faces_[faces.entities[face]]);
    scaling_factor_ = find_scaling_factor();
  }

  PeriodicSide match(const GmshFile::Periodic& periodic) const {
    PeriodicSide side = listed_pairs(periodic);
    // Gmsh also lists the pairs of parts that it did not save.
    if (side.empty() && !periodic.pairs.empty()) return side;
    const VertexSet own = vertices_on(periodic.entity), masters = vertices_on(periodic.master);
    const bool is_located = !own.empty() || !masters.empty();
    const auto is_whole = [&](const PeriodicSide& pairs) {
      return std::ranges::includes(members(pairs, kOwn), own) &&
             std::ranges::includes(members(pairs, kMaster), masters);
    };
    if (is_located ? is_whole(side) : spans_faces(side)) return side;

    PeriodicSide found = match_positions(or_all(own), or_all(masters), map_of(periodic, side));
    if (!is_located) keep_unnamed_sides(found);
    found.insert(found.end(), side.begin(), side.end());
    const bool is_unsaved = !is_located && file_.entities[mesh_.dimension - 1].contains(periodic.entity);
    if (is_whole(found) && (!found.empty() || is_unsaved)) return found;
    // Programs other than Gmsh may give many sides one entity, and the pairs of just one.
    if (spans_faces(side)) return side;
    reject(mesh_,
           fmt::format("{} is periodic to {}, but not all their nodes lie a period apart",
                       entity_name(periodic.entity), entity_name(periodic.master)),
           "check the translation, and that both sides are meshed alike");
  }

 private:
  std::string entity_name(int entity) const {
    return fmt::format("{} {}", std::array{"point", "curve", "surface"}[mesh_.dimension - 1], entity);
  }

  void add_corner(std::uint64_t node, VertexSet& vertices) const {
    if (const auto vertex = index_.find(node); vertex && is_corner_[*vertex]) vertices.insert(*vertex);
  }

  void add_closure(int dimension, int entity, VertexSet& vertices) const {
    const auto found = file_.entities[dimension].find(entity);
    if (found == file_.entities[dimension].end()) return;
    for (const auto& [first, end] : found->second.nodes)
      for (std::size_t i = first; i < end; ++i) add_corner(file_.node_tags[i], vertices);
    for (const int part : found->second.boundary) add_closure(dimension - 1, part, vertices);
  }

  /// Empty if the file does not tell, as version 2.2 does not of a side that is in no group.
  VertexSet vertices_on(int entity) const {
    if (on_faces_.contains(entity)) return on_faces_.at(entity);
    VertexSet vertices;
    add_closure(mesh_.dimension - 1, entity, vertices);
    return vertices;
  }

  std::vector<std::int32_t> or_all(const VertexSet& vertices) const {
    return vertices.empty() ? corners_ : std::vector(vertices.begin(), vertices.end());
  }

  PeriodicSide listed_pairs(const GmshFile::Periodic& periodic) const {
    PeriodicSide side;
    for (const auto& [node, master] : periodic.pairs)
      if (const auto from = index_.find(node), to = index_.find(master); from && to && is_corner_[*from])
        side.emplace_back(*from, *to);
    return side;
  }

  Point centroid(const VertexSet& vertices) const {
    Point sum{};
    for (const std::int32_t vertex : vertices) sum = sum + mesh_.vertices[vertex];
    return (1 / static_cast<double>(vertices.size())) * sum;
  }

  /// From the pairs that the file lists, if only for points and curves, or else from the sides' centroids.
  double find_scaling_factor() const {
    ScalingFactor factor;
    for (const auto& entities : file_.periodic)
      for (const GmshFile::Periodic& periodic : entities)
        if (periodic.map)
          for (const auto& [vertex, master] : listed_pairs(periodic))
            factor.measure(mesh_.vertices[vertex], mesh_.vertices[master], *periodic.map);
    if (factor.period > 0) return factor.value;
    for (const GmshFile::Periodic& periodic : file_.periodic[mesh_.dimension - 1])
      if (const VertexSet own = vertices_on(periodic.entity), masters = vertices_on(periodic.master);
          periodic.map && !own.empty() && own.size() == masters.size())
        factor.measure(centroid(own), centroid(masters), *periodic.map);
    return factor.value;
  }

  GmshFile::Periodic::Map map_of(const GmshFile::Periodic& periodic, const PeriodicSide& listed) const {
    if (periodic.map) return scale_translation(*periodic.map, scaling_factor_);
    if (listed.empty())
      reject(mesh_, entity_name(periodic.entity) + " is periodic, but has neither a map nor pairs of nodes",
             "give its Periodic statement a Translate, and mesh again");
    const auto [x, y, z] = mesh_.vertices[listed[0].first] - mesh_.vertices[listed[0].second];
    return {1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z, 0, 0, 0, 1};
  }

  /// The boundary faces that have only these vertices.
  std::set<FaceKey> faces_on(const VertexSet& vertices) const {
    std::vector<bool> is_given(mesh_.vertices.size());
    for (const std::int32_t vertex : vertices) is_given[vertex] = true;
    std::set<FaceKey> faces;
    FaceKey corners;
    const VertexLists elements = elements_of(mesh_);
    for (std::int64_t e = 0; e < elements.size(); ++e) {
      const ElementShape shape = elements.shape(e);
      for (int face = 0; face < shape.faces(); ++face) {
        corners.clear();
        for (int k = 0; k < shape.face(face).vertices(); ++k)
          if (const std::int32_t vertex = elements[e][shape.face_vertex(face, k)]; is_given[vertex])
            corners.push_back(vertex);
        if (std::ssize(corners) < shape.face(face).vertices()) continue;
        // A face that comes twice lies between two elements.
        if (const auto [known, is_new] = faces.insert(face_key(corners)); !is_new) faces.erase(known);
      }
    }
    return faces;
  }

  static VertexSet vertices_of(const std::set<FaceKey>& faces) {
    VertexSet vertices;
    for (const FaceKey& face : faces) vertices.insert(face.begin(), face.end());
    return vertices;
  }

  /// Whether the pairs look complete: there are some, and each is on a face that has all its pairs.
  bool spans_faces(const PeriodicSide& side) const {
    const VertexSet own = members(side, kOwn);
    return !own.empty() && vertices_of(faces_on(own)) == own;
  }

  void keep_unnamed_sides(PeriodicSide& pairs) const {
    for (const auto which : {kOwn, kMaster}) {
      std::set<FaceKey> faces = faces_on(members(pairs, which));
      for (const NamedFaces& group : mesh_.faces) {
        const VertexLists named = faces_of(mesh_, group);
        for (std::int64_t face = 0; face < named.size(); ++face) faces.erase(face_key(named[face]));
      }
      const VertexSet kept = vertices_of(faces);
      std::erase_if(pairs, [&](const auto& pair) { return !kept.contains(pair.*which); });
    }
  }

  /// Pairs each vertex with the master whose image is nearest, if that misses it only by rounding.
  PeriodicSide match_positions(const std::vector<std::int32_t>& own, const std::vector<std::int32_t>& masters,
                               const GmshFile::Periodic::Map& map) const {
    constexpr Point kUp{0.7, 0.5 * std::numbers::egamma,
                        0.2 * std::numbers::pi};  // No mesh has rows along it.
    const double tolerance = bounds_.rounding_error(length(bounds_.extent()));
    const Bounds near = bounds_.widened(tolerance);
    std::multimap<double, std::int32_t> by_height;
    for (const std::int32_t master : masters)
      if (const Point image = image_of(mesh_.vertices[master], map); near.holds(image))
        by_height.emplace(dot(image, kUp), master);

    PeriodicSide side;
    for (const std::int32_t vertex : own) {
      const Point& point = mesh_.vertices[vertex];
      std::pair nearest{tolerance, -1};
      for (auto entry = by_height.lower_bound(dot(point, kUp) - tolerance);
           entry != by_height.end() && entry->first <= dot(point, kUp) + tolerance; ++entry)
        nearest =
            std::min(nearest, {length(image_of(mesh_.vertices[entry->second], map) - point), entry->second});
      if (nearest.second >= 0) side.emplace_back(vertex, nearest.second);
    }
    return side;
  }

  const GmshFile& file_;
  const TagIndex& index_;
  const MeshDescription& mesh_;
  /// By node: whether it is an element's corner.
  std::vector<bool> is_corner_;
  std::vector<std::int32_t> corners_;
  Bounds bounds_;
  /// By entity: the corners of the faces that the file has.
  std::map<int, VertexSet> on_faces_;
  double scaling_factor_ = 1;
};

}  // namespace

void add_periodic_sides(const GmshFile& file, const TagIndex& index, MeshDescription& mesh) {
  if (file.periodic[mesh.dimension - 1].empty()) return;
  const SideMatcher matcher(file, index, mesh);
  for (const GmshFile::Periodic& periodic : file.periodic[mesh.dimension - 1])
    mesh.periodic.push_back(matcher.match(periodic));
}

}  // namespace opflow
