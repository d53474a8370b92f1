#include <algorithm>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/host_call.hpp>
#include <opflow/core/compile/integrals.hpp>
#include <opflow/core/compile/modes.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/compile/traces.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

class Lowering {
 public:
  Lowering(Workspace& graph, const Types& types, const std::set<std::string>& numbers)
      : graph_(graph),
        types_(types),
        numbers_(numbers),
        traces_(graph),
        resample_(graph),
        integrals_(graph, resample_) {}

  void visit(const Expr& e) {
    if (e.op() == Op::Condition || e.op() == Op::State) return;
    if (e.op() == Op::Boundaries) {
      conditions_[e] = conditions(e);
      return;
    }
    if (const DType dtype = *type(e).dtype; is_complex(dtype) || is_user(dtype))
      throw TypeError(
          complaint(to_string(e.place()),
                    fmt::format("'{}' is {}, which no backend computes in", abbreviate(e), to_string(dtype)),
                    "use real, integer or bool values; a complex one can be a vector of two reals"));
    tensors_[e] = {*type(e).shape, lower(e).entries};
  }

  /// The array that holds `e`.
  Id store(const Expr& e, const std::string& name) {
    const Tensor value = settled(e, *stored_type(types_.at(e), graph_.precision()).dtype);
    const kernel::ArrayType wanted = array_type(e, graph_[value[0]].dtype);
    if (graph_[value[0]].kind == Kind::Part) {
      const Id array = graph_[value[0]].operands[0];
      const kernel::Array& known = graph_.definition(array);
      if (known.source != Source::Number && known.type == wanted && graph_.parts(array) == value.entries)
        return array;
    }
    return graph_.array({{name, wanted, Source::Stored}}, value.entries);
  }

  Roots finish(const Roots& roots) { return traces_.finish(roots); }

 private:
  const Type& type(const Expr& e) const { return types_.at(e).type; }
  Extent extent(const Expr& e) const { return kernel::extent_of(*type(e).domain); }
  kernel::ArrayType array_type(const Expr& e, DType dtype) const {
    return {dtype, extent(e), type(e).shape->size()};
  }

  static Tensor scalar(Id value) { return {{}, {value}}; }
  Tensor parts(Id array) { return {{}, graph_.parts(array)}; }

  Tensor as(const Expr& e, DType dtype) {
    return map(tensors_.at(e), [&](Id id) { return graph_.convert(id, dtype); });
  }
  /// Operand i in the dtype that `e` computes in.
  Tensor operand(const Expr& e, int i) { return as(e.operand(i), *types_.at(e).operand_dtype); }
  Tensor real_operand(const Expr& e) { return settled(e.operand(0), graph_.precision()); }
  Tensor each(const Expr& e, const std::function<Id(Id)>& f) { return map(real_operand(e), f); }

  Id placed(Id id, Extent places) {
    if (on_faces(places)) id = traces_.interior(id);
    return degree_of(places) ? resample_(id, places) : id;
  }

  /// `e` as a consumer sees it: all geometry is at its own places, and the values of one boundary
  /// are `elsewhere` on all other faces.
  Tensor settled(const Expr& e, DType dtype, kernel::Word elsewhere = {}) {
    const Domain& domain = *type(e).domain;
    return map(as(e, dtype), [&](Id id) {
      id = placed(id, extent(e));
      if (domain.kind != Domain::Kind::Boundary) return id;
      return graph_.where(graph_.on_boundary(domain.boundary_name), id, graph_.constant(elsewhere, dtype));
    });
  }

  Tensor lower(const Expr& e) {
    const Shape& shape = *type(e).shape;
    const DType dtype = *type(e).dtype;
    const Attribute& attribute = e.attribute();
    switch (e.op()) {
      case Op::Literal: return scalar(literal(attribute));
      case Op::Input: return input(e);
      case Op::Pointwise: return pointwise(e);
      case Op::Cast: return as(e.operand(0), dtype);
      case Op::Annotate: return tensors_.at(e.operand(0));

      case Op::Stack: return stack(e);
      case Op::Index:
        return tabulate(
            shape, [&](int i) { return tensors_.at(e.operand(0))[attribute.integer() * shape.size() + i]; });
      case Op::Identity:
        return tabulate(
            shape, [&](int i) { return graph_.constant(i % (attribute.integer() + 1) ? 0.0 : 1.0, dtype); });
      case Op::Dot: return dot(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Outer: return outer(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Cross: return cross(graph_, shape, operand(e, 0), operand(e, 1));
      case Op::Transpose: return transpose(shape, tensors_.at(e.operand(0)));
      case Op::Trace: return scalar(trace(graph_, operand(e, 0)));
      case Op::Length: return scalar(length(graph_, operand(e, 0)));

      case Op::Coordinate: return scalar(coordinate(attribute.integer()));
      case Op::Normal: return tabulate(shape, [&](int axis) { return graph_.normal(axis); });
      case Op::FaceArea: return scalar(graph_.multiply(traces_.own(graph_.measure()), graph_.face_scale()));
      case Op::ElementVolume: return scalar(graph_.measure());
      case Op::Order: return scalar(graph_.constant(graph_.element().order * 1.0, dtype));
      case Op::InRegion: return scalar(graph_.in_region(attribute.name()));
      case Op::ModeDegree: return scalar(mode_degree(graph_));
      case Op::FacesForward: return scalar(graph_.faces_forward());
      case Op::IsStraight: return scalar(graph_.is_straight());

      case Op::Grad: return grad(graph_, shape, Kind::Derivative, real_operand(e));
      case Op::Div: return div(graph_, shape, Kind::Derivative, real_operand(e));
      case Op::Curl: return curl(graph_, shape, Kind::Derivative, real_operand(e));
      case Op::WeakGrad: return grad(graph_, shape, Kind::WeakDerivative, tested(e));
      case Op::WeakDiv: return div(graph_, shape, Kind::WeakDerivative, tested(e));
      case Op::WeakCurl: return curl(graph_, shape, Kind::WeakDerivative, tested(e));
      case Op::Mass: return each(e, [&](Id id) { return integrals_.mass(id); });
      case Op::InverseMass: return each(e, [&](Id id) { return integrals_.inverse_mass(id); });
      case Op::Project: return each(e, [&](Id id) { return integrals_.project(id); });
      case Op::ToModes: return each(e, [&](Id id) { return to_modes(graph_, id); });
      case Op::FromModes: return each(e, [&](Id id) { return from_modes(graph_, id); });
      case Op::ApplyMatrix: return apply_matrix(e);
      case Op::OnQuadrature:
        return map(tensors_.at(e.operand(0)), [&](Id id) { return placed(id, extent(e)); });

      case Op::Interior:
      case Op::OnBoundary: return map(tensors_.at(e.operand(0)), [&](Id id) { return traces_.interior(id); });
      case Op::Exterior:
      case Op::Jump:
      case Op::Avg: return map(tensors_.at(e.operand(0)), [&](Id id) { return two_sided(e, id); });
      case Op::Lift: return each(e, [&](Id id) { return integrals_.lift(traces_.interior(id)); });
      case Op::Covered: return scalar(covered(conditions_.at(e.operand(0)).names, attribute.name()));

      case Op::ElementSum: return fold(e, Function::Add);
      case Op::ElementMaximum: return fold(e, extreme(e, Function::Max));
      case Op::ElementMinimum: return fold(e, extreme(e, Function::Min));
      case Op::NodalValues: return nodal_values(e);
      case Op::ElementIntegral:
      case Op::Integral: return integral(e);
      case Op::Probe: return probe(e);
      case Op::Norm: return norm(e);
      case Op::Sum: return reduce(e, "sum", Function::Add);
      case Op::Maximum: return reduce(e, "maximum", extreme(e, Function::Max));
      case Op::Minimum: return reduce(e, "minimum", extreme(e, Function::Min));
      case Op::Any: return reduce(e, "any", Function::Or);
      case Op::All: return reduce(e, "all", Function::And);

      case Op::Keep: return hold(e, attribute.as<Kept>().name, Source::Kept, attribute.as<Kept>().priority);
      case Op::Store: return hold(e, attribute.name(), Source::Stored, 0);
      case Op::HostCall: return host_call(e);
      case Op::Field: traces_.declare_field(attribute.name(), tensors_.at(e.operand(0))); [[fallthrough]];
      case Op::Expect: return tabulate(shape, [&](int i) { return tensors_.at(e.operand(0))[i]; });
      default: unreachable();
    }
  }

  Id literal(const Attribute& attribute) {
    if (const auto* real = std::get_if<double>(&attribute)) return graph_.constant(*real, DType::Float64);
    if (const auto* flag = std::get_if<bool>(&attribute))
      return graph_.constant(*flag ? 1.0 : 0.0, DType::Bool);
    return graph_.constant(kernel::Word{.integer = attribute.as<std::int64_t>()}, DType::Int64);
  }

  Tensor input(const Expr& e) {
    const std::string& name = e.attribute().name();
    const Source source = numbers_.contains(name) ? Source::Number : Source::Argument;
    Tensor value = parts(graph_.array({{name, array_type(e, *type(e).dtype), source}}));
    traces_.declare_field(name, value);
    return value;
  }

  Tensor pointwise(const Expr& e) {
    const auto function = e.attribute().as<Function>();
    // An exponent need not fit a narrow base's dtype, and the power wraps to the same value from a wide one.
    const bool widen = function == Function::Power && is_integer(*type(e).dtype);
    const DType dtype = widen ? DType::Int64 : *types_.at(e).operand_dtype;
    std::vector<Tensor> operands;
    operands.reserve(e.operands().size());
    for (int i = 0; i < std::ssize(e.operands()); ++i)
      operands.push_back(as(e.operand(i), function == Function::Where && i == 0 ? DType::Bool : dtype));
    return tabulate(*type(e).shape, [&](int i) {
      std::vector<Id> entries(operands.size());
      std::ranges::transform(operands, entries.begin(), [&](const Tensor& a) { return a[i]; });
      return graph_.convert(graph_.apply(function, std::move(entries)), *type(e).dtype);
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
    traces_.declare_position(id);
    return id;
  }

  /// The entries of an operand that has to be known while compiling.
  std::vector<double> numbers(const Expr& e, std::string_view what) {
    std::vector<double> values;
    for (const Id id : as(e.operand(1), DType::Float64).entries) {
      if (graph_[id].kind != Kind::Constant)
        throw TypeError(complaint(to_string(e.place()),
                                  fmt::format("the {} of {} must be constant, but is '{}'", what,
                                              name(e.op()), abbreviate(e.operand(1))),
                                  "write it with numbers alone; a parameter is known only at run time"));
      values.push_back(graph_[id].constant.real);
    }
    return values;
  }

  Tensor apply_matrix(const Expr& e) {
    Matrix entries(graph_.element().nodes, graph_.element().nodes);
    entries.values = numbers(e, "matrix");
    const int number = constants_.emplace(e.operand(1), constants_.size()).first->second;
    const int matrix = graph_.matrix_over(Extent::Node, fmt::format("matrix {}", number), entries);
    return map(real_operand(e), [&](Id id) { return graph_.product({{matrix, id}}); });
  }

  Tensor probe(const Expr& e) {
    const std::vector<double> point = numbers(e, "point");
    const auto found = graph_.target().locate(point);
    if (!found)
      throw InputError(complaint(to_string(e.place()),
                                 fmt::format("the probe at ({}) is outside the mesh", fmt::join(point, ", ")),
                                 "choose a point in an element, or on the boundary"));
    const int number = constants_.emplace(e.operand(1), constants_.size()).first->second;
    const Id weight = graph_.table(fmt::format("probe {}", number), Extent::Node, found->second);
    return reduced("probe", Function::Add, Extent::Node, map(real_operand(e), [&](Id id) {
                     return graph_.where(graph_.is_element(found->first), graph_.multiply(weight, id),
                                         graph_.real(0));
                   }));
  }

  /// A weak derivative's operand. Its rule has to be exact for a test function times the metric.
  Tensor tested(const Expr& e) {
    const int degree = degree_of(extent(e.operand(0))),
              least = graph_.element().order + graph_.metric_degree();
    if (graph_.has_curved() && degree > 0 && degree < least)
      throw InputError(complaint(
          to_string(e.place()),
          fmt::format("on this curved mesh, quadrature of degree {} would not keep a constant state constant",
                      degree),
          fmt::format("choose a degree of {} or more", least)));
    return real_operand(e);
  }

  Conditions conditions(const Expr& boundaries) {
    Conditions all;
    for (const Expr& condition : boundaries.operands()) {
      all.names.push_back(condition.attribute().name());
      auto& states = all.states.emplace_back();
      for (const Expr& state : condition.operands())
        states[state.attribute().name()] = tensors_.at(state.operand(0));
    }
    return all;
  }

  Id covered(const std::vector<std::string>& names, const std::string& name) {
    return graph_.takes_condition(names, static_cast<int>(std::ranges::find(names, name) - names.begin()));
  }

  Id two_sided(const Expr& e, Id value) {
    const DType dtype = *type(e).dtype;
    const Id outside = graph_.convert(traces_.exterior(value, conditions_.at(e.operand(1))), dtype);
    if (e.op() == Op::Exterior) return outside;
    const Id inside = graph_.convert(traces_.interior(value), dtype);
    if (e.op() == Op::Jump) return graph_.subtract(inside, outside);
    return inside == outside ? inside
                             : graph_.multiply(graph_.add(inside, outside), graph_.constant(0.5, dtype));
  }

  Tensor reduced(const std::string& name, Function how, Extent over, const Tensor& terms) {
    const kernel::ArrayType result{graph_[terms[0]].dtype, Extent::Uniform, terms.size()};
    return parts(graph_.array({{name, result, Source::Reduced}, 0, how, over}, terms.entries));
  }

  /// Backends give bools no order: in a vector, true is -1.
  Function extreme(const Expr& e, Function f) const {
    if (*type(e).dtype != DType::Bool) return f;
    return f == Function::Max ? Function::Or : Function::And;
  }

  Tensor reduce(const Expr& e, const std::string& name, Function how) {
    const DType dtype = *type(e).dtype;
    const Tensor terms = settled(e.operand(0), dtype, kernel::neutral(how, dtype));
    return extent(e.operand(0)) == Extent::Uniform ? terms : reduced(name, how, extent(e.operand(0)), terms);
  }

  Tensor integral(const Expr& e) {
    const auto [terms, places] = integrals_.weighted(real_operand(e), extent(e.operand(0)));
    return e.op() == Op::Integral ? reduced("integral", Function::Add, places, terms)
                                  : folded(Function::Add, places, terms);
  }

  Tensor norm(const Expr& e) {
    const auto [terms, places] = integrals_.squares(real_operand(e), extent(e.operand(0)));
    return scalar(graph_.apply(Function::Sqrt, {reduced("norm squared", Function::Add, places, terms)[0]}));
  }

  Tensor folded(Function how, Extent over, const Tensor& terms) {
    return map(terms, [&](Id id) {
      return graph_.insert(
          {Kind::Fold, graph_[id].dtype, Extent::Element, how, static_cast<int>(over), {}, {id}});
    });
  }

  Tensor fold(const Expr& e, Function how) {
    const DType dtype = *type(e).dtype;
    const Tensor terms = settled(e.operand(0), dtype, kernel::neutral(how, dtype));
    return within(extent(e.operand(0)), Extent::Element) ? terms : folded(how, extent(e.operand(0)), terms);
  }

  Tensor nodal_values(const Expr& e) {
    const Tensor values = as(e.operand(0), *type(e).dtype);
    const int nodes = graph_.element().nodes;
    return tabulate(*type(e).shape, [&](int i) {
      return graph_.insert(
          {Kind::At, *type(e).dtype, Extent::Element, {}, i % nodes, {}, {values[i / nodes]}});
    });
  }

  Tensor hold(const Expr& e, const std::string& name, Source source, int priority) {
    const DType dtype = *type(e).dtype;
    Tensor held = parts(
        graph_.array({{name, array_type(e, dtype), source}, priority}, settled(e.operand(0), dtype).entries));
    if (extent(e) != Extent::FaceNode) return held;
    const Tensor value = as(e.operand(0), dtype);
    for (int i = 0; i < held.size(); ++i) traces_.declare_kept_on_faces(held[i], value[i]);
    return held;
  }

  Tensor host_call(const Expr& e) {
    const auto& function = e.attribute().as<std::shared_ptr<const HostFunction>>();
    std::vector<Id> arguments;
    for (const Expr& argument : e.operands())
      arguments.push_back(store(argument, "argument of " + function->name));
    kernel::ArrayDefinition result{{function->name, array_type(e, *type(e).dtype), Source::Called},
                                   function->priority};

    std::vector<Expr> values(e.operands().begin(), e.operands().end());
    values.push_back(e);
    std::vector<bool> masked;
    for (const Expr& value : values) {
      const Domain& domain = *type(value).domain;
      masked.push_back(domain.kind == Domain::Kind::Boundary);
      if (masked.back())
        arguments.push_back(graph_.array({{"nodes of " + domain.boundary_name, {DType::Bool, extent(value)}}},
                                         {graph_.on_boundary(domain.boundary_name)}));
    }
    result.function = std::ranges::count(masked, true) == 0
                          ? function
                          : std::make_shared<HostFunction>(on_all_faces(*function, masked));
    return parts(graph_.array(result, arguments));
  }

  Workspace& graph_;
  const Types& types_;
  const std::set<std::string>& numbers_;
  Traces traces_;
  Resampling resample_;
  Integrals integrals_;
  /// Numbers the users' matrices and points.
  std::unordered_map<Expr, int> constants_;
  std::unordered_map<Expr, Tensor> tensors_;
  std::unordered_map<Expr, Conditions> conditions_;
};

}  // namespace

Roots lower(Workspace& graph, const NamedExprs& results, const Types& types,
            const std::set<std::string>& numbers) {
  Lowering lowering(graph, types, numbers);
  for (const Expr& e : postorder(values_of(results))) lowering.visit(e);
  Roots roots;
  for (const auto& [name, e] : results) roots.push_back(lowering.store(e, name));
  return lowering.finish(roots);
}

}  // namespace opflow
