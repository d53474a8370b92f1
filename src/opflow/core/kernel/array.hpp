// Arrays: the things that live in memory between kernels.
#pragma once

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/dtype.hpp>

namespace opflow::kernel {

/// The places at which a value varies. The bits make `|` the least extent that holds two others.
enum class Extent : std::uint8_t {
  Uniform = 0b0000,
  Element = 0b0001,
  Face = 0b0011,
  FaceNode = 0b0111,
  Node = 0b1001,
};

/// A node value joined with a face value is none of the enumerators, and stays so until a trace of it is
/// taken.
constexpr Extent operator|(Extent a, Extent b) {
  return static_cast<Extent>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr bool within(Extent part, Extent whole) { return (part | whole) == whole; }

/// Places in one element.
inline int points(Extent extent, const ReferenceElement& element) {
  switch (extent) {
    case Extent::Face: return element.faces;
    case Extent::FaceNode: return element.faces * element.nodes_per_face;
    case Extent::Node: return element.nodes;
    default: return 1;
  }
}

inline Extent extent_of(const Domain& domain) {
  switch (domain.kind) {
    case Domain::Kind::Scalar: return Extent::Uniform;
    case Domain::Kind::Element: return Extent::Element;
    case Domain::Kind::Volume: return Extent::Node;
    default: return Extent::FaceNode;
  }
}

struct ArrayType {
  DType dtype = DType::Float64;
  Extent extent = Extent::Uniform;
  int components = 1;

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
  };

  Kind kind = Kind::Vertices;
  std::vector<std::string> names;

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
