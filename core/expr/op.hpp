// What a node of the expression graph can be.
#pragma once

#include <variant>

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/expr/function.hpp>

namespace opflow {

struct HostFunction;
class Callable;

/// Comments give the operands, then the attribute after a semicolon. The order matters: an op has the type
/// rules of the groups that it stands in, and only the predicates below know where those begin and end.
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
  ElementVolume,
  Order,
  InRegion,  // ; name
  ModeDegree,
  FacesForward,  // True on one side of each face, by its direction.
  IsStraight,  // Whether the element runs the kernels for straight ones. It is known when they are generated.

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

  OnQuadrature,  // e; integer degree

  Interior,    // e
  Exterior,    // e, Boundaries
  Jump,        // e, Boundaries
  Avg,         // e, Boundaries
  Lift,        // e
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
  Store,    // e; name. Has e's value, held in memory; unlike Keep it may share a kernel with others.
  Field,    // e; name. Has e's value, and takes the boundary states given for that name.
  Expect,   // e, the field that it belongs to; Role
  Tangent,  // e, an input, a change of that input
};

/// How a node is written as a call.
struct Spelling {
  /// Empty if it is not written so.
  std::string_view name;
  /// The arguments that are expressions. Names, types and numbers come after them.
  int operands = 1;
  /// For hints, if there is more to say than "a, b".
  std::string_view arguments;
};

Spelling spelling_of(Op op);
inline std::string_view name(Op op) { return spelling_of(op).name; }

/// Whether it combines the values at one point, and so needs no mesh.
constexpr bool is_algebra_op(Op op) { return op >= Op::Pointwise && op <= Op::Length; }
constexpr bool is_tensor_op(Op op) { return op >= Op::Stack && op <= Op::Length; }
/// Linear in each of two operands.
constexpr bool is_product_op(Op op) { return op >= Op::Dot && op <= Op::Cross; }
/// It has no operands, and is a real scalar unless the rules say otherwise.
constexpr bool is_geometry_op(Op op) { return op >= Op::Coordinate && op <= Op::IsStraight; }
/// Linear, from the volume to its nodes, in the discretization's precision. All but derivatives keep shapes.
constexpr bool is_volume_op(Op op) { return op >= Op::Grad && op <= Op::InverseMass; }
constexpr bool is_derivative_op(Op op) { return op >= Op::Grad && op <= Op::WeakCurl; }
/// Whether it integrates against test functions, which a quadrature grid allows.
constexpr bool is_weak_op(Op op) { return (op >= Op::WeakGrad && op <= Op::Project) || op == Op::Lift; }
/// To faces, or from them.
constexpr bool is_face_op(Op op) { return op >= Op::Interior && op <= Op::OnBoundary; }
constexpr bool is_element_reduction(Op op) { return op >= Op::ElementIntegral && op <= Op::NodalValues; }
constexpr bool is_reduction(Op op) { return op >= Op::Integral && op <= Op::All; }
/// A reduction without weights, which takes values on points too.
constexpr bool is_plain_reduction(Op op) { return op >= Op::Sum && op <= Op::All; }
/// Whether the node has a type. The others describe boundary conditions.
constexpr bool is_value(Op op) { return op < Op::Boundaries || op > Op::State; }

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

}  // namespace opflow
