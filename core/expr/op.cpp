#include <opflow/core/expr/op.hpp>

namespace opflow {

OpProperties properties(Op op) {
  using enum Op;
  using enum OpProperties::Group;
  using enum OpProperties::Trait;
  using enum Linearity;
  using enum Locality;
  switch (op) {
    case Literal: return {{}, Leaf};
    case Input: return {{"input", 0, R"("name")"}, Leaf};

    case Pointwise: return {{}, Entrywise};
    case Cast: return {{"cast", 1, R"(a, "float32")"}, Entrywise, InFirst};
    case Annotate:
      return {{"annotate", 1, "a, float64, volume, [3]"}, Entrywise, InFirst, SamePoint, KeepsDType};

    case Stack: return {{}, Tensor, Joint};
    case Index: return {{}, Tensor, InFirst, SamePoint, KeepsDType};
    case Identity: return {{"identity", 0, "3"}, Tensor};
    case Dot: return {{"dot", 2}, Tensor, InEach};
    case Outer: return {{"outer", 2}, Tensor, InEach};
    case Cross: return {{"cross", 2}, Tensor, InEach};
    case Transpose: return {{"transpose"}, Tensor, InFirst, SamePoint, KeepsDType};
    case Trace: return {{"trace"}, Tensor, InFirst};
    case Length: return {{"length"}, Tensor};

    case Coordinate: return {{}, Geometry};
    case Normal: return {{}, Geometry};
    case FaceArea: return {{"face_area", 0}, Geometry};
    case HeightRatio: return {{}, Geometry};
    case ElementVolume: return {{"element_volume", 0}, Geometry};
    case PenaltyVolume: return {{}, Geometry};
    case Order: return {{"order", 0}, Geometry};
    case InRegion: return {{"in_region", 0, R"("name")"}, Geometry};
    case Distance: return {{"distance", 0, R"("boundary")"}, Geometry};
    case ModeDegree: return {{"mode_degree", 0}, Geometry};
    case FacesForward: return {{}, Geometry};
    case IsStraight: return {{"is_straight", 0}, Geometry};
    case SumsByParts:
    case HasLines:
    case Axis:
    case PairNormal:
    case Covered: return {{}, Geometry};

    case Grad: return {{"grad"}, Derivative, InFirst, Element};
    case Div: return {{"div"}, Derivative, InFirst, Element};
    case Curl: return {{"curl"}, Derivative, InFirst, Element};
    case WeakGrad: return {{"weak_grad"}, Derivative, InFirst, Element, Weak};
    case WeakDiv: return {{"weak_div"}, Derivative, InFirst, Element, Weak};
    case WeakCurl: return {{"weak_curl"}, Derivative, InFirst, Element, Weak};
    case Mass: return {{"mass"}, ElementMatrix, InFirst, Element, Weak};
    case Project: return {{"project"}, ElementMatrix, InFirst, Element, Weak};
    case ToModes: return {{"to_modes"}, ElementMatrix, InFirst, Element};
    case FromModes: return {{"from_modes"}, ElementMatrix, InFirst, Element};
    case ApplyMatrix: return {{"apply_matrix", 2, "a, matrix"}, ElementMatrix, InFirst, Element};
    case InverseMass: return {{"inverse_mass"}, ElementMatrix, InFirst, Element};
    case PointSource: return {{"point_source", 2, "a, [0.5, 0.25]"}, ElementMatrix, InFirst, Element};
    case FluxDifferences:
    case SubcellDifferences: return {{}, ElementMatrix, InFirst, Element};
    case Partner: return {{}, Held, InFirst, OtherPoint, KeepsDType};
    case OnQuadrature: return {{"on_quadrature", 1, "a, degree"}, Resampling, InFirst, Element, KeepsDType};

    case Interior: return {{"interior"}, Face, InFirst, OtherPoint, KeepsDType};
    case Exterior: return {{"exterior"}, Face, InFirst, Neighbour, KeepsDType};
    case Across: return {{}, Face, InFirst, Neighbour, KeepsDType};
    case Jump: return {{"jump"}, Face, InFirst, Neighbour};
    case Avg: return {{"avg"}, Face, InFirst, Neighbour};
    case Lift: return {{"lift"}, Face, InFirst, Element, Weak};
    case OnBoundary: return {{"on_boundary", 1, R"(a, "boundary")"}, Face, InFirst, OtherPoint, KeepsDType};
    case Boundaries:
    case Condition:
    case State: return {{}, BoundaryData, Joint};

    case ElementIntegral: return {{"element_integral"}, ElementReduction, InFirst, Element};
    case ElementSum: return {{"element_sum"}, ElementReduction, InFirst, Element};
    case ElementMaximum: return {{"element_maximum"}, ElementReduction, Nonlinear, Element, HoldsOperand};
    case ElementMinimum: return {{"element_minimum"}, ElementReduction, Nonlinear, Element, HoldsOperand};
    case NodalValues: return {{"nodal_values"}, ElementReduction, InFirst, Element, HoldsOperand};
    case Integral: return {{"integral"}, WeightedReduction, InFirst, Global};
    case Probe: return {{"probe", 2, "a, [0.5, 0.25]"}, WeightedReduction, InFirst, Global};
    case Norm: return {{"norm"}, WeightedReduction, Nonlinear, Global};
    case Sum: return {{"sum"}, PlainReduction, InFirst, Global};
    case Maximum: return {{"maximum"}, PlainReduction, Nonlinear, Global, HoldsOperand};
    case Minimum: return {{"minimum"}, PlainReduction, Nonlinear, Global, HoldsOperand};
    case Any: return {{"any"}, PlainReduction, Nonlinear, Global};
    case All: return {{"all"}, PlainReduction, Nonlinear, Global};

    // Nothing is known of a call, so whoever relies on its linearity has to try it.
    case HostCall:
    case Call: return {{}, Opaque, InEach, Global};

    case Keep: return {{"keep", 1, R"(a, "name")"}, Held, InFirst, SamePoint, HoldsOperand};
    case Store: return {{}, Held, InFirst, SamePoint, HoldsOperand};

    case Field: return {{}, Label, InFirst, SamePoint, HoldsOperand};
    case Expect: return {{}, Label, InFirst, SamePoint, KeepsDType};
    case Tangent: return {{}, Differential, InEach, Global};
    case Perturbation: return {{}, Leaf};
    case Adjoint: return {{}, Differential, InEach, Global};
    case Rule: return {{}, Held, InFirst, SamePoint, HoldsOperand};
    case Placeholder: return {{}, Held, InFirst, SamePoint, HoldsOperand};
    case List: return {{}, BoundaryData, Joint};

    case Load:
    case Slice:
    case Sweep:
    case LoopReduction: return {{}, Loop, Nonlinear, Global};
  }
  return {};
}

Linearity linearity(const Expr& e) {
  if (e.op() == Op::Pointwise) return properties(e.attribute().as<Function>()).linearity;
  const bool rounds = e.op() == Op::Cast && *e.attribute().as<Type>().dtype < DType::Float32;
  return rounds ? Linearity::Nonlinear : properties(e.op()).linearity;
}

}  // namespace opflow
