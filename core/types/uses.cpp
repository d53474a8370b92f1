#include <opflow/core/types/uses.hpp>

#include <opflow/core/expr/language.hpp>

namespace opflow::typing {

Use use_of(const Expr& e) {
  using enum OpProperties::Group;
  const Op op = e.op();
  if (op == Op::Expect) return e.attribute().as<Role>() == Role::NormalFlux ? Use::OnFaces : Use::OnVolume;
  if (op == Op::Probe || op == Op::NodalValues) return Use::OnVolume;
  switch (properties(op).group) {
    case Entrywise:
    case Tensor:
    case Differential:
    case Label: return e.operands().empty() ? Use::Ignores : Use::Joins;
    case Derivative:
    case ElementMatrix: return Use::OnVolume;
    case Resampling: return Use::Resamples;
    case Face: return op == Op::Lift ? Use::OnFaces : Use::Traces;
    case Held: return Use::Holds;
    default:
      return is_reduction(op) || is_element_reduction(op) || is_call(op) ? Use::Consumes : Use::Ignores;
  }
}

std::span<const Expr> used_operands(const Expr& e) {
  const Use use = use_of(e);
  const bool takes_all =
      (use == Use::Joins && properties(e.op()).group != OpProperties::Differential) || is_call(e.op());
  return takes_all ? e.operands() : e.operands().first(use == Use::Ignores ? 0 : 1);
}

bool needs_mesh(const Expr& e) {
  const Use use = use_of(e);
  if (use == Use::Consumes) return !is_plain_reduction(e.op()) && !is_call(e.op());
  return e.op() == Op::State || (use != Use::Joins && use != Use::Holds && use != Use::Ignores);
}

std::optional<Site> fixed_site(const Expr& e) {
  switch (e.op()) {
    case Op::Literal:
    case Op::Perturbation:
    case Op::Identity:
    case Op::HasLines:
    case Op::Axis:
    case Op::Order: return Site{Site::Scalar};
    case Op::ElementVolume:
    case Op::PenaltyVolume:
    case Op::IsStraight:
    case Op::SumsByParts:
    case Op::InRegion: return Site{Site::Element};
    case Op::Coordinate: return Site{Site::Position};
    case Op::Normal:
    case Op::FaceArea:
    case Op::HeightRatio:
    case Op::FacesForward:
    case Op::Covered: return Site{.level = Site::Faces, .is_geometric = true};
    case Op::Distance:
    case Op::ModeDegree:
    case Op::PairNormal:
    case Op::Lift: return Site{Site::Volume};

    case Op::HostCall:
      return to_site(*e.attribute().as<std::shared_ptr<const HostFunction>>()->result.domain);
    case Op::Expect: return Site{use_of(e) == Use::OnFaces ? Site::Faces : Site::Volume};
    default: break;
  }
  if (is_volume_op(e.op())) return Site{Site::Volume};
  if (is_element_reduction(e.op())) return Site{Site::Element};
  return is_reduction(e.op()) ? std::optional(Site{Site::Scalar}) : std::nullopt;
}

}  // namespace opflow::typing
