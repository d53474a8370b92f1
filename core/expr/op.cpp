#include <opflow/core/expr/op.hpp>

namespace opflow {

Spelling spelling_of(Op op) {
  switch (op) {
    case Op::Input: return {"input", 0, R"("name")"};
    case Op::Cast: return {"cast", 1, R"(a, "float32")"};
    case Op::Annotate: return {"annotate", 1, "a, float64, volume, [3]"};
    case Op::Identity: return {"identity", 0, "3"};
    case Op::Dot: return {"dot", 2};
    case Op::Outer: return {"outer", 2};
    case Op::Cross: return {"cross", 2};
    case Op::Transpose: return {"transpose"};
    case Op::Trace: return {"trace"};
    case Op::Length: return {"length"};
    case Op::FaceArea: return {"face_area", 0};
    case Op::ElementVolume: return {"element_volume", 0};
    case Op::Order: return {"order", 0};
    case Op::InRegion: return {"in_region", 0, R"("name")"};
    case Op::IsStraight: return {"is_straight", 0};
    case Op::ModeDegree: return {"mode_degree", 0};
    case Op::Grad: return {"grad"};
    case Op::Div: return {"div"};
    case Op::Curl: return {"curl"};
    case Op::WeakGrad: return {"weak_grad"};
    case Op::WeakDiv: return {"weak_div"};
    case Op::WeakCurl: return {"weak_curl"};
    case Op::Mass: return {"mass"};
    case Op::Project: return {"project"};
    case Op::ToModes: return {"to_modes"};
    case Op::FromModes: return {"from_modes"};
    case Op::ApplyMatrix: return {"apply_matrix", 2, "a, matrix"};
    case Op::InverseMass: return {"inverse_mass"};
    case Op::OnQuadrature: return {"on_quadrature", 1, "a, degree"};
    case Op::Interior: return {"interior"};
    case Op::Exterior: return {"exterior"};
    case Op::Jump: return {"jump"};
    case Op::Avg: return {"avg"};
    case Op::Lift: return {"lift"};
    case Op::OnBoundary: return {"on_boundary", 1, R"(a, "boundary")"};
    case Op::ElementIntegral: return {"element_integral"};
    case Op::ElementSum: return {"element_sum"};
    case Op::ElementMaximum: return {"element_maximum"};
    case Op::ElementMinimum: return {"element_minimum"};
    case Op::NodalValues: return {"nodal_values"};
    case Op::Integral: return {"integral"};
    case Op::Probe: return {"probe", 2, "a, [0.5, 0.25]"};
    case Op::Norm: return {"norm"};
    case Op::Sum: return {"sum"};
    case Op::Maximum: return {"maximum"};
    case Op::Minimum: return {"minimum"};
    case Op::Any: return {"any"};
    case Op::All: return {"all"};
    case Op::Keep: return {"keep", 1, R"(a, "name")"};

    case Op::Literal:
    case Op::Pointwise:
    case Op::Stack:
    case Op::Index:
    case Op::Coordinate:
    case Op::Normal:
    case Op::FacesForward:
    case Op::Boundaries:
    case Op::Condition:
    case Op::State:
    case Op::Covered:
    case Op::HostCall:
    case Op::Call:
    case Op::Store:
    case Op::Field:
    case Op::Expect:
    case Op::Tangent: break;
  }
  return {};
}

}  // namespace opflow
