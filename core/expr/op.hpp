// What a node of the expression graph can be.
#pragma once

#include <variant>

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/expr/function.hpp>

namespace opflow {

struct HostFunction;
class Callable;

/// Comments give the operands, then the attribute after a semicolon.
enum class Op : std::uint8_t {
  Literal,  // ; bool, integer or real
  Input,    // ; name. The time is the input "t".

  Pointwise,  // one to three tensors; Function
  Cast,       // e; Type, of which only the dtype is set
  Annotate,   // e; Type

  Stack,      // entries or rows, of one shape
  Index,      // e; integer
  Identity,   // ; integer
  Dot,        // a, b
  Outer,      // a, b
  Cross,      // a, b
  Transpose,  // matrix
  Trace,      // matrix
  Length,     // e

  Coordinate,  // ; integer axis
  Normal,
  FaceArea,
  HeightRatio,  // The least that a face's area times the height above it, over the volume, is on the shape.
  ElementVolume,
  PenaltyVolume,  // The same, or less on an element that is sheared, or thin somewhere.
  Order,
  InRegion,  // ; name
  Distance,  // nothing or Boundaries; name of a boundary, or of one of those conditions
  ModeDegree,
  FacesForward,  // True on one side of each face, by its direction.
  IsStraight,  // Whether the element runs the kernels for straight ones. It is known when they are generated.
  SumsByParts,  // Whether the strong and weak forms of a derivative agree on the element. It is known
                // likewise.
  HasLines,
  Axis,  // ; integer. The unit vector along it, or zero if the mesh has no such axis.

  Grad,  // e, and so on
  Div,
  Curl,
  WeakGrad,
  WeakDiv,
  WeakCurl,
  Mass,
  Project,
  ToModes,
  FromModes,
  ApplyMatrix,  // e, constant matrix
  InverseMass,
  PointSource,  // e, constant point

  OnQuadrature,  // e; integer degree

  Interior,    // e
  Exterior,    // e, Boundaries
  Jump,        // e, Boundaries
  Avg,         // e, Boundaries
  Lift,        // e; true if it is lumped
  OnBoundary,  // e; name
  Boundaries,  // Conditions
  Condition,   // States; name of the boundary, or "default"
  State,       // e; name of the field
  Covered,     // Boundaries; name of a Condition. True on the faces where that one applies.

  ElementIntegral,  // e, and so on
  ElementSum,
  ElementMaximum,
  ElementMinimum,
  NodalValues,

  Integral,  // e, and so on
  Probe,     // e, constant point
  Norm,
  Sum,
  Maximum,
  Minimum,
  Any,
  All,

  Keep,      // e; Kept
  HostCall,  // arguments; the function
  Call,      // arguments; Called

  // Made by templates such as steppers and conservation laws.
  Store,         // e; name. Has e's value, held in memory; unlike Keep it may share a kernel with others.
  Field,         // e; name. Has e's value, and takes the boundary states given for that name.
  Expect,        // e, the field that it belongs to; Role
  Tangent,       // e, a field or a Perturbation, a change of that
  Perturbation,  // ; integer. A variable for a Tangent to be taken by. Its value is 0.
  Adjoint,       // a value in memory, a List of results, a List of their weights
  Rule,          // e, and Lists: its arguments, placeholders and its tangent, its adjoints and a placeholder
  Placeholder,   // e; integer. In a Rule, it stands for e's change or weight. It has only e's type.
  List,          // entries
  Across,        // e. Its value on the other side of each face.

  // See pairs.hpp.
  FluxDifferences,     // a formula of the two below; whether it is one-sided
  SubcellDifferences,  // the same
  Partner,             // e. Its value at the pair's other node.
  PairNormal,

  // Only within loop kernels. All but Load are gone once the kernel is read.
  Load,           // subscripts; name of the variable
  Slice,          // start, stop and step, each of which is `false` if it is left out
  Sweep,          // a Load and the indices that it runs over, as in [j, k]: a[j, k]
  LoopReduction,  // e and the indices that it runs over; the Function that combines
};

struct OpProperties {
  /// How a node is written as a call.
  struct Spelling {
    /// Empty if it is not written so.
    std::string_view name;
    /// The arguments that are expressions. Names, types and numbers come after them.
    int operands = 1;
    /// For hints, if there is more to say than "a, b".
    std::string_view arguments;
  };
  /// The operations of a group share their type rules, unless core/types names them.
  enum Group : std::uint8_t {
    Leaf,
    Entrywise,
    Tensor,
    Geometry,       ///< A real scalar that depends on the mesh alone.
    Derivative,     ///< From the volume to its nodes, in the discretization's precision.
    ElementMatrix,  ///< The same, but it keeps shapes.
    Resampling,
    Face,          ///< To faces, or from them.
    BoundaryData,  ///< It describes boundary conditions, or lists values, and has no type.
    ElementReduction,
    WeightedReduction,
    PlainReduction,  ///< It has no weights, and so takes values on points too.
    Opaque,          ///< The compiler does not look into it.
    Held,            ///< It lives where its operand does, but not on faces and the volume at once.
    Label,           ///< It has its first operand's value, and says what that is to a field.
    Differential,    ///< It lives wherever its first operand does, and has its shape.
    Loop,
  };
  enum Trait : std::uint8_t {
    Weak = 1,        ///< It integrates against test functions, which a quadrature grid allows.
    KeepsDType = 2,  ///< It has the dtype of its first operand, unless that is a literal or untyped.
    HoldsOperand = 4 | KeepsDType,  ///< It is its operand, or some entries of it, in memory.
  };

  Spelling spelling;
  Group group = Leaf;
  /// That of a node may depend on its attribute too: see linearity().
  Linearity linearity = Linearity::Nonlinear;
  Locality locality = Locality::SamePoint;
  unsigned traits = 0;

  bool has(Trait trait) const { return (traits & trait) == trait; }
};

OpProperties properties(Op op);
Linearity linearity(const Expr& e);

inline std::string_view name(Op op) { return properties(op).spelling.name; }
inline Locality locality(Op op) { return properties(op).locality; }
inline bool is_tensor_op(Op op) { return properties(op).group == OpProperties::Tensor; }
/// Whether it combines the values at one point, and so needs no mesh.
inline bool is_algebra_op(Op op) {
  return properties(op).group == OpProperties::Entrywise || is_tensor_op(op);
}
inline bool is_product_op(Op op) { return is_tensor_op(op) && properties(op).linearity == Linearity::InEach; }
inline bool is_geometry_op(Op op) { return properties(op).group == OpProperties::Geometry; }
inline bool is_derivative_op(Op op) { return properties(op).group == OpProperties::Derivative; }
inline bool is_volume_op(Op op) {
  return properties(op).group == OpProperties::ElementMatrix || is_derivative_op(op);
}
inline bool is_weak_op(Op op) { return properties(op).has(OpProperties::Weak); }
inline bool is_face_op(Op op) { return properties(op).group == OpProperties::Face; }
inline bool crosses_faces(Op op) { return locality(op) == Locality::Neighbour; }
inline bool is_element_reduction(Op op) { return properties(op).group == OpProperties::ElementReduction; }
inline bool is_plain_reduction(Op op) { return properties(op).group == OpProperties::PlainReduction; }
inline bool is_reduction(Op op) {
  return properties(op).group == OpProperties::WeightedReduction || is_plain_reduction(op);
}
inline bool is_call(Op op) { return properties(op).group == OpProperties::Opaque; }
/// Whether the node has a type.
inline bool is_value(Op op) { return properties(op).group != OpProperties::BoundaryData; }

struct Kept {
  std::string name;
  int priority = 0;
  bool operator==(const Kept&) const = default;
};

struct Called {
  std::shared_ptr<const Callable> callable;
  int result = 0;
  bool operator==(const Called&) const = default;
};

/// What an expression is to a field, which fixes its shape and domain.
enum class Role : std::uint8_t {
  Value,       ///< The field's shape (a scalar is repeated), on the volume: a rate or an initial value.
  Flux,        ///< One axis more, of the mesh's dimension, on the volume.
  NormalFlux,  ///< The field's shape, on faces.
};

/// What tells apart nodes with the same op and operands. Reals compare by their bits.
struct Attribute : std::variant<std::monostate, bool, std::int64_t, double, std::string, Function, Type, Kept,
                                Role, std::shared_ptr<const HostFunction>, Called> {
  using variant::variant;

  template <class T>
  const T& as() const {
    return std::get<T>(*this);
  }
  const std::string& name() const { return as<std::string>(); }
  int integer() const { return static_cast<int>(as<std::int64_t>()); }
};

inline bool applies(const Expr& e, Function f) {
  return e.op() == Op::Pointwise && e.attribute().as<Function>() == f;
}

}  // namespace opflow
