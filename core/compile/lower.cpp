#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/calls.hpp>
#include <opflow/core/compile/complex.hpp>
#include <opflow/core/compile/differentials.hpp>
#include <opflow/core/compile/integrals.hpp>
#include <opflow/core/compile/modes.hpp>
#include <opflow/core/compile/pair_sums.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/compile/point_values.hpp>
#include <opflow/core/element/quadrature.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {
namespace {

constexpr std::array kParts{Lowered::Part::Real, Lowered::Part::Imaginary};

/// Boundary states are given for each part of a complex field.
std::string field_name(const std::string& name, Lowered::Part part) {
  return part == Lowered::Part::Real ? name : name + " (imaginary)";
}

/// Null unless `e` is a where() that asks whether the mesh has lines.
const Expr* branch_taken(const Workspace& graph, const Expr& e) {
  if (!applies(e, Function::Where) || e.operand(0).op() != Op::HasLines) return nullptr;
  return &e.operands()[has_lines(graph) ? 1 : 2];
}

class Lowering : public Lowered {
 public:
  Lowering(Workspace& graph, const Types& types, const std::set<std::string>& numbers,
           const CompileOptions& options)
      : Lowered(graph, types),
        numbers_(numbers),
        differentials_(*this, traces_, materials_, calls_, options) {}

  void visit(const Expr& e) {
    if (e.op() == Op::Condition || e.op() == Op::State || e.op() == Op::List) return;
    if (e.op() == Op::Boundaries) {
      conditions_[e] = conditions(e);
      return;
    }
    ensure(type(e).dtype && type(e).domain && type(e).shape, "each value has a complete type");
    const DType dtype = *type(e).dtype;
    if (is_user(dtype))
      throw TypeError(
          e.place(), fmt::format("'{}' is {}, which no backend computes in", abbreviate(e), to_string(dtype)),
          "use a value for each of its members");
    if (mixes_parts(*this, e) && !branch_taken(graph_, e)) {
      auto [real, imaginary] = lower_complex(*this, e);
      define(e, Part::Real, std::move(real));
      return define(e, Part::Imaginary, std::move(imaginary));
    }
    define(e, Part::Real, lower(e));
    if (is_complex(dtype)) define(e, Part::Imaginary, in_view(Part::Imaginary, [&] { return lower(e); }));
  }

  Roots finish(const Roots& roots) { return traces_.finish(roots); }

 private:
  static Tensor scalar(Id value) { return {{}, {value}}; }
  Tensor real_operand(const Expr& e) { return settled(e.operand(0), graph_.precision()); }
  Tensor each(const Expr& e, Id (*f)(Workspace&, Id)) {
    return map(real_operand(e), [&](Id id) { return f(graph_, id); });
  }
  /// The entries of the real and then the imaginary part, if the first operand has one.
  Tensor with_imaginary(const Expr& e, const std::function<Tensor()>& entries) {
    Tensor all = entries();
    if (is_complex(*type(e.operand(0)).dtype))
      for (const Id id : in_view(Part::Imaginary, entries).entries) all.entries.push_back(id);
    return all;
  }

  Tensor lower(const Expr& e) {
    const Shape& shape = *type(e).shape;
    const DType dtype = real_part(*type(e).dtype);
    const Attribute& attribute = e.attribute();
    switch (e.op()) {
      case Op::Literal: return scalar(literal(e));
      case Op::Input: return input(e);
      case Op::Pointwise: return pointwise(e);
      case Op::Cast: return map(as(e.operand(0), dtype), [&](Id id) { return materials_.one_sided(id); });
      case Op::Annotate: return value(e.operand(0));

      case Op::Stack: return stack(e);
      case Op::Index:
        return tabulate(shape, [&, &a = value(e.operand(0))](int i) {
          return a[attribute.integer() * shape.size() + i];
        });
      case Op::Identity:
        return tabulate(
            shape, [&](int i) { return graph_.constant(i % (attribute.integer() + 1) ? 0.0 : 1.0, dtype); });
      case Op::Dot: return dot(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Outer: return outer(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Cross: return cross(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Transpose: return transpose(shape, value(e.operand(0)));
      case Op::Trace: return scalar(trace(graph_, operand(e, 0)));
      case Op::Length: return scalar(length(graph_, with_imaginary(e, [&] { return operand(e, 0); })));

      case Op::Coordinate: return scalar(coordinate(attribute.integer()));
      case Op::Normal:
        return tabulate(shape, [&](int axis) { return traces_.interior(graph_.normal(axis)); });
      case Op::FaceArea: return scalar(graph_.multiply(traces_.own(graph_.measure()), graph_.face_scale()));
      case Op::HeightRatio: return scalar(traces_.interior(graph_.height_ratio()));
      case Op::ElementVolume: return scalar(graph_.measure());
      case Op::PenaltyVolume: return scalar(graph_.penalty_measure());
      case Op::Order: return scalar(graph_.constant(graph_.order() * 1.0, dtype));
      case Op::InRegion: return scalar(graph_.in_region(attribute.name()));
      case Op::Distance:
        return scalar(graph_.distance(attribute.name(), e.operands().empty()
                                                            ? std::vector<std::string>()
                                                            : conditions_.at(e.operand(0)).names));
      case Op::ModeDegree: return scalar(mode_degree(graph_));
      case Op::FacesForward: return scalar(graph_.faces_forward());
      case Op::IsStraight: return scalar(graph_.is_straight());
      case Op::SumsByParts: return scalar(graph_.sums_by_parts());
      case Op::HasLines: return scalar(graph_.constant(has_lines(graph_) ? 1.0 : 0.0, DType::Bool));
      case Op::Axis:
        return tabulate(shape, [&](int axis) { return graph_.real(axis == attribute.integer() ? 1 : 0); });
      case Op::PairNormal: return tabulate(shape, [&](int axis) { return open_pair_normal(graph_, axis); });
      case Op::Partner: return map(value(e.operand(0)), [&](Id id) { return open_partner(graph_, id); });
      case Op::FluxDifferences: return pair_sum(e, flux_differences);
      case Op::SubcellDifferences: return pair_sum(e, subcell_differences);
      case Op::Grad:
      case Op::WeakGrad: return derivative(e, grad);
      case Op::Div:
      case Op::WeakDiv: return derivative(e, div);
      case Op::Curl:
      case Op::WeakCurl: return derivative(e, curl);
      case Op::Mass: return each(e, mass);
      case Op::InverseMass: return each(e, inverse_mass);
      case Op::Project: return each(e, project);
      case Op::ToModes: return each(e, to_modes);
      case Op::FromModes: return each(e, from_modes);
      case Op::ApplyMatrix: return apply_matrix(e);
      case Op::PointSource: return points_.source(e, real_operand(e), numbers(e, "point"));
      case Op::OnQuadrature: return map(value(e.operand(0)), [&](Id id) { return placed(id, extent(e)); });

      case Op::Interior:
      case Op::OnBoundary: return map(value(e.operand(0)), [&](Id id) { return own_side(e, id); });
      case Op::Exterior:
      case Op::Jump:
      case Op::Avg: return map(value(e.operand(0)), [&](Id id) { return two_sided(e, id); });
      case Op::Across: return map(value(e.operand(0)), [&](Id id) { return other_side(id); });
      case Op::Lift:
        return map(real_operand(e), [&](Id id) {
          const bool lumps = attribute == Attribute(true) && graph_.dimension() == 1;
          return lumps ? lumped_lift(graph_, traces_.interior(id))
                       : lift(graph_, resample_, traces_.interior(id));
        });
      case Op::Covered: return scalar(covered(conditions_.at(e.operand(0)).names, attribute.name()));

      case Op::NodalValues: return nodal_values(e);
      case Op::ElementIntegral:
      case Op::Integral: return integral(e);
      case Op::Probe: return points_.probe(e, real_operand(e), numbers(e, "point"));
      case Op::Norm: return norm(e);
      case Op::ElementSum:
      case Op::Sum: return reduce(e, Function::Add);
      case Op::ElementMaximum:
      case Op::Maximum: return reduce(e, Function::Max);
      case Op::ElementMinimum:
      case Op::Minimum: return reduce(e, Function::Min);
      case Op::Any: return reduce(e, Function::Or);
      case Op::All: return reduce(e, Function::And);

      case Op::Keep: return hold(e, attribute.as<Kept>().name, Source::Kept, attribute.as<Kept>().priority);
      case Op::Store:
        if (!attribute.name().empty()) return hold(e, attribute.name(), Source::Stored, 0);
        return map(value(e.operand(0)), [&](Id id) { return traces_.interpolant(id); });
      case Op::HostCall: return read(e, [&] { return calls_.host_function(e); });
      case Op::Call: return read(e, [&] { return calls_.callable(e); });
      case Op::Field: return as_field(e, value(e.operand(0)));
      case Op::Expect: return tabulate(shape, [&a = value(e.operand(0))](int i) { return a[i]; });
      case Op::Tangent: return differentials_.tangent(e);
      case Op::Adjoint: return differentials_.adjoint(e);
      case Op::Rule: return read(e, [&] { return calls_.rules().lower(e); });
      case Op::Placeholder: return read(e, [&] { return zeros(graph_, "placeholder", stored(e)); });
      case Op::Perturbation: return scalar(traces_.fresh_stand_in(graph_.constant(0.0, dtype)));
      case Op::List:
      case Op::Boundaries:
      case Op::Condition:
      case Op::State:
      case Op::Load:
      case Op::Slice:
      case Op::Sweep:
      case Op::LoopReduction: break;
    }
    unreachable();
  }

  Id literal(const Expr& e) {
    const Number number = *value_of_node(e, {});
    return graph_.constant(number.word, number.dtype);
  }

  Tensor input(const Expr& e) {
    const std::string& name = e.attribute().name();
    const Source source = numbers_.contains(name) ? Source::Number : Source::Argument;
    return as_field(e, read(e, [&] { return graph_.array({{name, kernel::array_type(type(e)), source}}); }));
  }

  Tensor as_field(const Expr& e, Tensor entries) {
    if (!is_complex(*type(e).dtype)) real_fields_.insert(e.attribute().name());
    traces_.declare_field(field_name(e.attribute().name(), part()), entries);
    return entries;
  }

  Tensor pointwise(const Expr& e) {
    if (const Expr* branch = branch_taken(graph_, e))
      return tabulate(*type(e).shape, [a = as(*branch, *type(e).dtype)](int i) { return a[i]; });
    const auto function = e.attribute().as<Function>();
    // An exponent need not fit a narrow base's dtype, and the power wraps to the same value from a wide one.
    const bool widen = function == Function::Power && is_integer(*type(e).dtype);
    const DType dtype = widen ? DType::Int64 : *types_.at(e).operand_dtype;
    std::vector<Tensor> operands;
    operands.reserve(e.operands().size());
    for (int i = 0; i < std::ssize(e.operands()); ++i)
      operands.push_back(as(e.operand(i), function == Function::Where && i == 0 ? DType::Bool : dtype));
    return tabulate(*type(e).shape, [&](int i) {
      std::vector<Id> entries = mapped(operands, [&](const Tensor& a) { return a[i]; });
      return graph_.convert(materials_.one_sided(graph_.apply(function, std::move(entries))), *type(e).dtype);
    });
  }

  Tensor stack(const Expr& e) {
    Tensor stacked;
    for (int i = 0; i < std::ssize(e.operands()); ++i)
      for (const Id entry : operand(e, i).entries) stacked.entries.push_back(entry);
    return stacked;
  }

  Id coordinate(int axis) {
    const Id id = graph_.coordinate(axis);
    traces_.declare_position(id, axis);
    return id;
  }

  /// The entries of an operand that has to be known while compiling.
  std::vector<double> numbers(const Expr& e, std::string_view what) {
    std::vector<double> values;
    for (const Id id : in_view(Part::Real, [&] { return as(e.operand(1), DType::Float64); }).entries) {
      if (graph_[id].kind != Kind::Constant || is_complex(*type(e.operand(1)).dtype))
        throw TypeError(e.place(),
                        fmt::format("the {} of {} must be constant, but is '{}'", what, name(e.op()),
                                    abbreviate(e.operand(1))),
                        "write it with real numbers alone; a parameter is known only at run time");
      values.push_back(graph_[id].constant.real);
    }
    return values;
  }

  Tensor apply_matrix(const Expr& e) {
    const int nodes = graph_.most(&ReferenceElement::nodes);
    Matrix entries(nodes, nodes);
    entries.values = numbers(e, "matrix");
    const int number = constants_.emplace(e.operand(1), constants_.size()).first->second;
    const int matrix = graph_.matrix_over(Extent::Node, fmt::format("matrix {}", number),
                                          [entries](const ReferenceElement&) { return entries; });
    return map(real_operand(e), [&](Id id) { return graph_.product({{matrix, id}}); });
  }

  /// One with the attribute `true` is skew: where its strong and weak forms differ, it is their mean.
  Tensor derivative(const Expr& e,
                    Tensor (*combine)(Workspace&, const Shape&, const Partial&, const Tensor&)) {
    const bool is_weak = is_weak_op(e.op());
    const Tensor a = is_weak ? tested(e) : real_operand(e);
    const auto of_kind = [&](bool weak, Id value, int axis) {
      return graph_.on_nodes(weak ? Kind::WeakDerivative : Kind::Derivative, {value}, axis);
    };
    Tensor usual = combine(graph_, *type(e).shape, std::bind_front(of_kind, is_weak), a);
    if (e.attribute() != Attribute(true) || graph_.equals(graph_.sums_by_parts(), 1)) return usual;

    const auto twice = [&](Id value, int axis) {
      const Id by_parts =
          lift(graph_, resample_, graph_.multiply(graph_.normal(axis), traces_.interior(value)));
      return graph_.add(of_kind(is_weak, value, axis),
                        graph_.subtract(by_parts, of_kind(!is_weak, value, axis)));
    };
    const Tensor sums = combine(graph_, *type(e).shape, twice, a);
    return tabulate(*type(e).shape, [&](int i) {
      return graph_.where(graph_.sums_by_parts(), usual[i], graph_.multiply(sums[i], graph_.real(0.5)));
    });
  }

  Tensor pair_sum(const Expr& e, Tensor (*sum)(Workspace&, const Tensor&, Pairs)) {
    if (!has_lines(graph_))
      throw InputError(e.place(),
                       "a two-point flux needs a mesh of only straight segments, or only collocated "
                       "quadrilaterals or hexahedra",
                       "use such a mesh, or give flux in its place, with a quadrature of 2 × order + 2");
    return sum(graph_, real_operand(e),
               e.attribute() == Attribute(true) ? Pairs::OneSided : Pairs::Symmetric);
  }

  /// A weak derivative's operand. Its rule has to be exact for a test function times the metric.
  Tensor tested(const Expr& e) {
    const int degree = degree_of(extent(e.operand(0))), least = graph_.order() + graph_.metric_degree();
    if (const Expr& a = e.operand(0);
        a.op() == Op::OnQuadrature && a.operand(0).attribute() == Attribute(Role::Flux))
      require_rule_for_flux(degree, e.place());
    if (graph_.has_curved() && degree > 0 && degree < least)
      throw InputError(
          e.place(),
          fmt::format("on this curved mesh, quadrature of degree {} would not keep a constant state constant",
                      degree),
          fmt::format("choose a degree of {} or more", least));
    return real_operand(e);
  }

  void require_rule_for_flux(int degree, const Place& place) const {
    const int order = graph_.order();
    // Except on a simplex, a derivative has a lower degree along one axis only.
    const auto is_too_weak = [&](const ReferenceElement& element, bool) {
      return exact_degree(element.shape, degree) < 2 * order - element.shape.is_always_affine();
    };
    if (!graph_.groups(is_too_weak)) return;
    throw InputError(
        place,
        fmt::format("quadrature of degree {} is not exact even for a linear flux at order {}", degree, order),
        fmt::format("set quadrature to at least {}, or {} for a quadratic flux, or leave it out", 2 * order,
                    3 * order));
  }

  Conditions conditions(const Expr& boundaries) {
    Conditions all;
    for (const Expr& condition : boundaries.operands()) {
      all.names.push_back(condition.attribute().name());
      auto& states = all.states.emplace_back();
      for (const Expr& state : condition.operands()) {
        const std::string& name = state.attribute().name();
        if (is_complex(*type(state.operand(0)).dtype) && real_fields_.contains(name))
          throw TypeError(nearest_place(state),
                          fmt::format("the boundary state of '{}' is complex, but the field is not", name),
                          "give the field complex values, or take real() of the state");
        for (const Part part : kParts)
          states[field_name(name, part)] = in_view(part, [&] {
            return map(value(state.operand(0)), [&](Id id) { return materials_.along_faces(id); });
          });
      }
    }
    return all;
  }

  Id covered(const std::vector<std::string>& names, const std::string& name) {
    return graph_.takes_condition(names, static_cast<int>(std::ranges::find(names, name) - names.begin()));
  }

  Id own_side(const Expr& e, Id value) {
    const bool is_boundary_data = e.op() == Op::OnBoundary || e.attribute() == Attribute(true);
    return traces_.interior(is_boundary_data ? materials_.along_faces(value) : value);
  }

  /// Unlike exterior(), it pushes nothing down: the neighbour reads the value itself from memory.
  Id other_side(Id value) {
    return graph_.insert(
        {.kind = Kind::Exterior, .dtype = graph_[value].dtype, .operands = {traces_.interior(value)}});
  }

  Id two_sided(const Expr& e, Id value) {
    const DType dtype = real_part(*type(e).dtype);
    const Id outside = graph_.convert(traces_.exterior(value, conditions_.at(e.operand(1))), dtype);
    if (e.op() == Op::Exterior) return outside;
    if (e.op() == Op::Jump && graph_[value].extent == Extent::Uniform && outside == value)
      return graph_.constant(0.0, dtype);
    const Id inside = graph_.convert(traces_.interior(value), dtype);
    if (e.op() == Op::Jump)
      return inside == outside ? graph_.constant(0.0, dtype) : graph_.subtract(inside, outside);
    return inside == outside ? inside
                             : graph_.multiply(graph_.add(inside, outside), graph_.constant(0.5, dtype));
  }

  Tensor reduced(const std::string& name, Function how, Extent over, const Tensor& terms) {
    const kernel::ArrayType result{graph_[terms[0]].dtype, Extent::Uniform, terms.size()};
    return {{}, graph_.parts(graph_.array({{name, result, Source::Reduced}, 0, how, over}, terms.entries))};
  }

  /// Over each element, or over all points.
  Tensor reduce(const Expr& e, Function how) {
    const DType dtype = *type(e).dtype;
    // Backends give bools no order: in a vector, true is -1.
    if (dtype == DType::Bool && how == Function::Max) how = Function::Or;
    if (dtype == DType::Bool && how == Function::Min) how = Function::And;
    const kernel::Word neutral = kernel::neutral(how, real_part(dtype));
    const Extent over = extent(e.operand(0));
    const Tensor terms = map(settled(e.operand(0), dtype, neutral),
                             [&](Id id) { return graph_.without_padding(id, over, neutral); });
    if (is_element_reduction(e.op())) return within(over, Extent::Element) ? terms : folded(how, over, terms);
    return over == Extent::Uniform ? terms : reduced(std::string(name(e.op())), how, over, terms);
  }

  Tensor integral(const Expr& e) {
    const auto [terms, points] = weighted(graph_, resample_, real_operand(e), extent(e.operand(0)));
    return e.op() == Op::Integral ? reduced("integral", Function::Add, points, terms)
                                  : folded(Function::Add, points, terms);
  }

  Tensor norm(const Expr& e) {
    const auto [terms, points] =
        squares(graph_, with_imaginary(e, [&] { return real_operand(e); }), extent(e.operand(0)));
    return scalar(graph_.apply(Function::Sqrt, {reduced("norm squared", Function::Add, points, terms)[0]}));
  }

  Tensor folded(Function how, Extent over, const Tensor& terms) {
    return map(terms, [&](Id id) { return graph_.fold(how, over, id); });
  }

  Tensor nodal_values(const Expr& e) {
    const Tensor values = as(e.operand(0), *type(e).dtype);
    const int nodes = graph_.most(&ReferenceElement::nodes);
    return tabulate(*type(e).shape, [&](int i) { return graph_.at_point(values[i / nodes], i % nodes); });
  }

  Tensor hold(const Expr& e, const std::string& name, Source source, int priority) {
    const DType dtype = *type(e).dtype;
    Tensor held = read(e, [&] {
      return graph_.array({{name, kernel::array_type(type(e)), source}, priority},
                          components(e.operand(0), dtype));
    });
    if (extent(e) != Extent::FaceNode) return held;
    const Tensor entries = as(e.operand(0), dtype);
    for (int i = 0; i < held.size(); ++i) traces_.declare_kept_on_faces(held[i], entries[i]);
    return held;
  }

  const std::set<std::string>& numbers_;
  Calls calls_{*this};
  PointValues points_{graph_};
  Differentials differentials_;
  std::set<std::string> real_fields_;
  /// Numbers the users' matrices.
  std::unordered_map<Expr, int> constants_;

  std::unordered_map<Expr, Conditions> conditions_;
};

}  // namespace

Roots lower(Workspace& graph, const NamedExprs& results, const Types& types,
            const std::set<std::string>& numbers, const CompileOptions& options) {
  Lowering lowering(graph, types, numbers, options);
  const auto needed = [&](const Expr& e) {
    const Expr* branch = branch_taken(graph, e);
    return branch ? std::span(branch, 1) : e.operands();
  };
  for (const Expr& e : postorder(values_of(results), needed)) lowering.visit(e);
  Roots roots;
  for (const auto& [name, e] : results) roots.push_back(lowering.store(e, name));
  return lowering.finish(roots);
}

}  // namespace opflow
