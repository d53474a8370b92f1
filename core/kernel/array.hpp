// Arrays: the things that live in memory between kernels.
#pragma once

#include <set>

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/dtype.hpp>

namespace opflow::kernel {

/// The points at which a value varies. The bits make `|` the least extent that holds two others.
enum class Extent : std::uint64_t {
  Uniform = 0b0000000,
  Element = 0b0000001,
  Face = 0b0000011,
  FaceNode = 0b0000111,
  Node = 0b0001001,
  // Quadrature points. with_degree() completes these two.
  VolumeGrid = 0b0010001,
  FaceGrid = 0b0100011,
  /// Apart from the mesh. with_count() completes it. In memory and in kernels, each point is an element.
  Points = 0b10000000,
};

/// A node value joined with a face value is none of the enumerators, and stays so until a trace of it is
/// taken.
constexpr Extent operator|(Extent a, Extent b) {
  return static_cast<Extent>(static_cast<std::uint64_t>(a) | static_cast<std::uint64_t>(b));
}
constexpr bool within(Extent part, Extent whole) { return (part | whole) == whole; }

constexpr Extent with_degree(Extent grid, int degree) { return grid | static_cast<Extent>(degree << 8); }
/// 0 unless it is a grid.
constexpr int degree_of(Extent extent) {
  return static_cast<int>(static_cast<std::uint64_t>(extent) >> 8 & 0xff);
}
constexpr Extent with_count(Extent points, std::int32_t count) {
  return points | static_cast<Extent>(std::int64_t{count} << 16);
}
/// 0 unless it is points.
constexpr std::int32_t count_of(Extent extent) {
  return static_cast<std::int32_t>(static_cast<std::uint64_t>(extent) >> 16);
}
/// Whether it has points along each face.
constexpr bool on_faces(Extent extent) { return within(Extent::Face, extent) && extent != Extent::Face; }

/// Points in one element. Those on faces go face by face, and each face has as many as the largest.
int point_count(Extent extent, const ReferenceElement& element);
/// Those of one face that are not padding.
int points_on_face(Extent extent, const ReferenceElement& element, int face);
/// Where nodes, face nodes or the points of a grid lie in the element.
Matrix points_of(Extent points, const ReferenceElement& element);

Extent extent_of(const Domain& domain);
/// In plain order. A scalar domain has none, points and elements have one, the volume has element and node,
/// and faces have element, face and node.
std::size_t domain_axes(const Domain& domain);

/// A set of *groups*, each of which is the curved or the straight elements of one block.
using Groups = std::uint8_t;
constexpr Groups kAllGroups = 0xff;
constexpr Groups group_of(int block, bool curved) { return 1U << (2 * block + curved); }

struct ArrayType {
  DType dtype = DType::Float64;
  Extent extent = Extent::Uniform;
  int components = 1;
  /// If not 0, it is on so many points, apart from the mesh.
  std::int32_t elements = 0;
  /// Those that have it. It lies in memory for a whole block if the block's straight elements have it.
  Groups groups = kAllGroups;
  /// If set, the array is *sparse*: it is zero but on these of the rank's elements, and takes little memory.
  /// Only point sources write one, and kernels read it only at the point that they compute.
  std::shared_ptr<const std::set<std::int64_t>> support = {};

  bool is_on_mesh() const { return extent != Extent::Uniform && elements == 0; }
  bool has(int block, bool curved) const { return (groups & group_of(block, curved)) != 0; }
  bool operator==(const ArrayType&) const = default;
};

/// `type` must be complete. A complex entry is two real components.
ArrayType array_type(const Type& type);
/// With points as elements.
ArrayType in_memory(ArrayType type);

/// Data that the mesh supplies.
struct MeshArray {
  enum class Kind : std::uint8_t {
    Vertices,        ///< Per element, [corner][axis], up to the most corners of any shape.
    Metric,          ///< Per element, [reference axis][physical axis].
    Measure,         ///< Per element.
    PenaltyMeasure,  ///< Per element: what the interior penalty takes for that.
    Normals,         ///< Per face: the normal, then the face's measure over the element's.
    Region,          ///< Per element: whether it is in names[0].
    Boundary,        ///< Per face: whether it is in names[0].
    Conditions,      ///< Per face: 1 + the position in `names` of its boundary condition, or 0 inside.
    Distance,        ///< Per node: from the boundary names[0], or from that condition among the other names.

    // Only groups of curved elements have these. Measures are over that of the element.
    CurvedFaces,     ///< Per face: whether it is curved.
    Positions,       ///< At `points`.
    Jacobian,        ///< At `points`: the density of the measure.
    Cofactors,       ///< At `points`: the metric times that.
    CurvedNormals,   ///< At `points`: like Normals.
    Density,         ///< At the `points` of a tensor element's mass rule: what that takes for the Jacobian.
    InverseDensity,  ///< Its reciprocal.
    Weights,         ///< The mean of each basis function.
    Weighting,       ///< The reference mass matrix's inverse times the element's, a row at each node.
    Unweighting,     ///< Its inverse.
  };

  Kind kind = Kind::Vertices;
  std::vector<std::string> names;
  Extent points = Extent::Uniform;
  /// Of the curved groups, those that need it.
  Groups groups = kAllGroups;

  bool is_curved() const { return kind >= Kind::CurvedFaces; }
  auto operator<=>(const MeshArray&) const = default;
};

/// Where an array's contents come from.
enum class Source : std::uint8_t {
  Argument,  ///< The caller's array.
  Number,    ///< The caller's number, passed by value.
  Mesh,
  Hoisted,  ///< A result of the program that runs once, at bind.
  Stored,   ///< Pointwise values. Only written if another kernel or the caller reads them.
  Kept,     ///< Pointwise values, in an instruction of their own.
  Reduced,
  Called,  ///< The result of a host function or a Callable.
};

constexpr bool is_given(Source source) { return source <= Source::Hoisted; }

struct Array {
  std::string name;
  ArrayType type;
  Source source = Source::Stored;
  /// For Source::Mesh.
  MeshArray mesh;
};

}  // namespace opflow::kernel
