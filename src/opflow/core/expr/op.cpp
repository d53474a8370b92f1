#include <opflow/core/expr/op.hpp>

namespace opflow {

std::string_view name(Op op) {
  switch (op) {
    case Op::Input: return "input";
    case Op::Cast: return "cast";
    case Op::Annotate: return "annotate";
    case Op::Identity: return "identity";
    case Op::Dot: return "dot";
    case Op::Outer: return "outer";
    case Op::Cross: return "cross";
    case Op::Transpose: return "transpose";
    case Op::Trace: return "trace";
    case Op::Length: return "length";
    case Op::FaceArea: return "face_area";
    case Op::ElementVolume: return "element_volume";
    case Op::Order: return "order";
    case Op::InRegion: return "in_region";
    case Op::IsStraight: return "is_straight";
    case Op::ModeDegree: return "mode_degree";
    case Op::Grad: return "grad";
    case Op::Div: return "div";
    case Op::Curl: return "curl";
    case Op::WeakGrad: return "weak_grad";
    case Op::WeakDiv: return "weak_div";
    case Op::WeakCurl: return "weak_curl";
    case Op::Mass: return "mass";
    case Op::Project: return "project";
    case Op::ToModes: return "to_modes";
    case Op::FromModes: return "from_modes";
    case Op::ApplyMatrix: return "apply_matrix";
    case Op::InverseMass: return "inverse_mass";
    case Op::OnQuadrature: return "on_quadrature";
    case Op::Interior: return "interior";
    case Op::Exterior: return "exterior";
    case Op::Jump: return "jump";
    case Op::Avg: return "avg";
    case Op::Lift: return "lift";
    case Op::OnBoundary: return "on_boundary";
    case Op::ElementIntegral: return "element_integral";
    case Op::ElementSum: return "element_sum";
    case Op::ElementMaximum: return "element_maximum";
    case Op::ElementMinimum: return "element_minimum";
    case Op::NodalValues: return "nodal_values";
    case Op::Integral: return "integral";
    case Op::Probe: return "probe";
    case Op::Norm: return "norm";
    case Op::Sum: return "sum";
    case Op::Maximum: return "maximum";
    case Op::Minimum: return "minimum";
    case Op::Any: return "any";
    case Op::All: return "all";
    case Op::Keep: return "keep";
    default: return {};
  }
}

}  // namespace opflow
