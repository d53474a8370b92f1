// Arrays: the things that live in memory between kernels.
#pragma once

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/dtype.hpp>

namespace opflow::kernel {

/// The places at which a value varies. The bits make `|` the least extent that holds two others.
enum class Extent : std::uint16_t {
  Uniform = 0b0000000,
  Element = 0b0000001,
  Face = 0b0000011,
  FaceNode = 0b0000111,
  Node = 0b0001001,
  // Quadrature points. with_degree() completes these two.
  VolumeGrid = 0b0010001,
  FaceGrid = 0b0100011,
  /// The entries of a matrix for each element, column by column.
  NodePair = 0b1000001,
};

/// A node value joined with a face value is none of the enumerators, and stays so until a trace of it is
/// taken.
constexpr Extent operator|(Extent a, Extent b) {
  return static_cast<Extent>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr bool within(Extent part, Extent whole) { return (part | whole) == whole; }

constexpr Extent with_degree(Extent grid, int degree) { return grid | static_cast<Extent>(degree << 8); }
/// 0 unless it is a grid.
constexpr int degree_of(Extent extent) { return static_cast<int>(extent) >> 8; }
/// Whether it has places along each face.
constexpr bool on_faces(Extent extent) { return within(Extent::Face, extent) && extent != Extent::Face; }

/// Places in one element. Those on faces go face by face.
int points(Extent extent, const ReferenceElement& element);

Extent extent_of(const Domain& domain);

struct ArrayType {
  DType dtype = DType::Float64;
  Extent extent = Extent::Uniform;
  int components = 1;
  /// If not 0, only so many elements have it, from the first.
  std::int32_t elements = 0;

  bool operator==(const ArrayType&) const = default;
};

/// Data that the mesh supplies.
struct MeshArray {
  enum class Kind : std::uint8_t {
    Vertices,    ///< Per element, [corner][axis].
    Metric,      ///< Per element, [reference axis][physical axis].
    Measure,     ///< Per element.
    Normals,     ///< Per face: the normal, then the face's measure over the element's.
    Region,      ///< Per element: whether it is in names[0].
    Boundary,    ///< Per face: whether it is in names[0].
    Conditions,  ///< Per face: 1 + the position in `names` of its boundary condition, or 0 inside.
    Chosen,      ///< Per element: whether it is `element`.

    // Only the group of curved elements has these. Measures are over that of the element.
    CurvedFaces,    ///< Per face: whether it is curved.
    Positions,      ///< At `places`.
    Jacobian,       ///< At `places`: the density of the measure.
    Cofactors,      ///< At `places`: the metric times that.
    CurvedNormals,  ///< At `places`: like Normals.
    Weights,        ///< The mean of each basis function.
    Weighting,      ///< The reference mass matrix's inverse times the element's.
    Unweighting,    ///< Its inverse.
  };

  Kind kind = Kind::Vertices;
  std::vector<std::string> names;
  Extent places = Extent::Uniform;
  std::int64_t element = 0;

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
  Called,  ///< A host function's result.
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
