// The rules for shapes.
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/alternatives.hpp>
#include <opflow/core/types/rules.hpp>

namespace opflow::typing {
namespace {

bool is_scalar(const Shape& shape) { return shape.rank() == 0; }

Shape concatenate(Shape a, const Shape& b) {
  a.extents.insert(a.extents.end(), b.extents.begin(), b.extents.end());
  return a;
}

Shape without_first(Shape shape, int axes = 1) {
  shape.extents.erase(shape.extents.begin(), shape.extents.begin() + std::min(axes, shape.rank()));
  return shape;
}

Shape without_last(Shape shape, int axes = 1) {
  shape.extents.resize(std::max(shape.rank() - axes, 0));
  return shape;
}

Shape transposed(const Shape& matrix) { return {matrix.extents[1], matrix.extents[0]}; }

/// Whether the result has the shape of the first operand.
bool keeps_shape(Op op) {
  using enum Op;
  if (is_reduction(op) || is_element_reduction(op)) return op != Norm && op != NodalValues;
  if (is_volume_op(op)) return !is_derivative_op(op);
  return is_face_op(op) || op == OnQuadrature || op == Cast || op == Annotate || op == Keep || op == Store ||
         op == Field || op == Tangent || op == Adjoint || op == Rule || op == Placeholder || op == Partner;
}

std::string in_words(const Shape& shape) {
  return is_scalar(shape) ? "a scalar" : "of shape " + to_string(shape);
}

class ShapeRules final : public Propagation<Shape> {
 public:
  ShapeRules(const Network& network, int dimension) : Propagation(network, "shape"), dimension_(dimension) {}

  bool agree(const Shape& elsewhere, const Shape& here) const {
    return canonical(elsewhere, dimension_) == here;
  }

 private:
  Shape unspecified() const override { return {}; }
  std::string wording(int i) const override { return in_words(*fact(i)); }

  bool inherits(const Node& n) const override {
    return n.op() != Op::Length && n.op() != Op::Norm && n.op() != Op::Trace && !is_call(n.op()) &&
           n.op() != Op::Covered && n.op() != Op::Distance && n.op() != Op::Stack;
  }

  /// The canonical form of a shape that is within the limits.
  Shape checked(const Shape& shape) const {
    double entries = 1;
    for (const int extent : shape.extents) {
      if (extent < 1)
        fail("a tensor cannot have shape " + to_string(shape), "give each axis at least one entry");
      entries *= extent;
    }
    if (entries > kMostEntries || shape.rank() > kMostAxes)
      fail(fmt::format("a tensor with {} axes and {:.6g} entries is too large", shape.rank(), entries),
           fmt::format("the limits are {} axes and {} entries; split it into several", kMostAxes,
                       kMostEntries));
    return canonical(shape, dimension_);
  }

  /// The first operand that has a shape.
  std::optional<int> first_known(const Node& n) const {
    const auto found =
        std::ranges::find_if(n.operands, [&](int operand) { return fact(operand).has_value(); });
    return found == n.operands.end() ? std::nullopt : std::optional(*found);
  }

  /// The shape of an Expect node whose field has the given one.
  Shape for_field(const Node& n, const Shape& field) const {
    return n.attribute().as<Role>() == Role::Flux ? checked(concatenate(field, {dimension_})) : field;
  }

  // Backward: from uses and results to operands.

  void backward(int i) override {
    const Node& n = node(i);
    from_operands(n);
    if (fact(i)) from_result(n, Shape(*fact(i)));
  }

  void require(int i, const Shape& shape) {
    if (!fact(i)) impose(i, checked(shape));
  }

  void require_all(const Node& n, const Shape& shape) {
    for (const int operand : n.operands) require(operand, shape);
  }

  /// What an operation, or one of its operands, tells of the others.
  void from_operands(const Node& n) {
    switch (n.op()) {
      case Op::Annotate:
        if (const auto& asserted = n.attribute().as<Type>().shape) require_all(n, *asserted);
        return;
      case Op::Stack:
      case Op::Cross:
        if (const auto known = first_known(n)) require_all(n, *fact(*known));
        return;
      case Op::Dot:
        if (const auto known = first_known(n); known && dimension_ > 1 && is_scalar(*fact(*known)))
          require_all(n, {});
        return;
      case Op::Curl:
      case Op::WeakCurl:
        if (dimension_ == 3) require_all(n, {3});
        if (dimension_ == 1) fail("in 1-D there is no " + operation(n.expr), "the derivative is grad");
        return;
      case Op::State:
        if (const auto& state = fact(n.operands[0]); state && !is_scalar(*state)) require_all(n, *state);
        return;
      case Op::Expect: return from_expectation(n);
      default: return;
    }
  }

  void from_expectation(const Node& n) {
    const int a = n.operands[0], field = n.operands[1];
    const Role role = n.attribute().as<Role>();
    const bool may_repeat = role == Role::Value;
    if (fact(field) && (!may_repeat || is_scalar(*fact(field)))) require(a, for_field(n, *fact(field)));
    if (fact(a) && !(may_repeat && is_scalar(*fact(a))))
      require(field, role == Role::Flux && dimension_ > 1 ? without_last(*fact(a)) : *fact(a));
  }

  void from_result(const Node& n, const Shape& result) {
    if (n.operands.empty() || all_known(n.operands)) return;
    const int a = n.operands[0];
    if (keeps_shape(n.op())) return require(a, result);
    switch (n.op()) {
      case Op::Pointwise:
        if (is_scalar(result)) return require_all(n, result);
        if (const auto operand = sole_unknown(n.operands, is_scalar)) require(*operand, result);
        return;
      case Op::Stack: return require_all(n, without_first(result));
      case Op::Dot:
      case Op::Outer: return from_product(n, result);
      case Op::Cross: return require_all(n, is_scalar(result) ? Shape{2} : Shape{3});
      case Op::Transpose:
        if (result.rank() == 2) require(a, transposed(result));
        return;
      case Op::Grad:
      case Op::WeakGrad: return require(a, dimension_ == 1 ? result : without_last(result));
      case Op::Div:
      case Op::WeakDiv: return require(a, concatenate(result, {dimension_}));
      case Op::Curl:
      case Op::WeakCurl: return require(a, is_scalar(result) ? Shape{2} : Shape{});
      default: return;
    }
  }

  /// One factor of dot or outer, from the other and the result.
  void from_product(const Node& n, const Shape& result) {
    const int a = n.operands[0], b = n.operands[1];
    if (!fact(a) && !fact(b)) return;
    const Shape known = fact(a) ? *fact(a) : *fact(b);
    if (n.op() == Op::Outer || is_scalar(known))
      return require_all(n,
                         fact(a) ? without_first(result, known.rank()) : without_last(result, known.rank()));
    if (dimension_ == 1) return;  // The other factor could be a scalar as well.
    const int kept = known.rank() - 1;
    require_all(n, fact(a) ? concatenate({known.extents.back()}, without_first(result, kept))
                           : concatenate(without_last(result, kept), {known.extents.front()}));
  }

  // Forward: from operands to results.

  std::optional<Shape> forward(int i) override {
    const std::optional<Shape> shape = derive(node(i));
    return shape ? std::optional(checked(*shape)) : std::nullopt;
  }

  std::optional<Shape> derive(const Node& n) const {
    switch (n.op()) {
      case Op::Input: return of_input(n);
      case Op::Pointwise: return broadcast(n);
      case Op::Annotate: return annotated(n);
      case Op::Stack: return stacked(n);
      case Op::Identity: return Shape{n.attribute().integer(), n.attribute().integer()};
      case Op::Coordinate: return of_coordinate(n);
      case Op::Normal:
      case Op::PairNormal:
      case Op::Axis: return Shape{dimension_};
      case Op::Trace: return traced(n.operands[0]);
      case Op::Literal:
      case Op::Perturbation:
      case Op::Length:
      case Op::Covered:
      case Op::Norm: return Shape{};
      case Op::HostCall: return n.attribute().as<std::shared_ptr<const HostFunction>>()->result.shape;
      case Op::Call: return call_type(n, [&](int a) { return fact(a) ? Type(*fact(a)) : Type(); }).shape;
      case Op::NodalValues: return with_node_axis(n);
      case Op::ApplyMatrix: check_matrix(n.operands[1]); break;
      case Op::Probe:
      case Op::PointSource: check_point(n); break;
      case Op::Expect: return expected(n);
      case Op::State: check_state(n); return std::nullopt;
      case Op::List:
      case Op::Boundaries:
      case Op::Condition: return std::nullopt;
      default: break;
    }
    if (is_geometry_op(n.op())) return Shape{};
    if (keeps_shape(n.op())) return fact(n.operands[0]);
    if (!all_known(n.operands)) return std::nullopt;
    return is_derivative_op(n.op()) ? derivative(n) : tensor_algebra(n);
  }

  std::optional<Shape> of_input(const Node& n) const {
    std::optional<Shape> given = n.argument ? n.argument->type.shape : std::nullopt;
    if (!n.is_time()) return given;
    if (given && !is_scalar(checked(*given)))
      throw TypeError(n.argument->origin, "the time 't' cannot be " + in_words(*given), "pass one number");
    return Shape{};
  }

  Shape of_coordinate(const Node& n) const {
    if (n.attribute().integer() >= dimension_)
      fail(fmt::format("there is no {} in {}-D", quoted(n.expr), dimension_),
           dimension_ == 1 ? "the only coordinate is x" : "the coordinates are x and y");
    return {};
  }

  std::optional<Shape> broadcast(const Node& n) const {
    std::optional<int> tensor;
    for (const int operand : n.operands) {
      if (!fact(operand) || is_scalar(*fact(operand))) continue;
      if (!tensor) tensor = operand;
      if (fact(operand) != fact(*tensor))
        mismatch(*tensor, operand, "only scalars broadcast; make the shapes equal, or use dot or outer");
    }
    if (tensor) return fact(*tensor);
    return all_known(n.operands) ? std::optional(Shape{}) : std::nullopt;
  }

  std::optional<Shape> annotated(const Node& n) const {
    const int a = n.operands[0];
    const std::optional<Shape>& asserted = n.attribute().as<Type>().shape;
    if (asserted && fact(a) != checked(*asserted))
      misannotated(n, is_scalar(*asserted) ? "a scalar" : "shape " + to_string(*asserted));
    return fact(a);
  }

  std::optional<Shape> stacked(const Node& n) const {
    if (n.operands.empty()) return Shape{0};
    const std::optional<int> first = first_known(n);
    if (!first) return std::nullopt;
    for (const int entry : n.operands)
      if (fact(entry) != fact(*first)) mismatch(*first, entry, "give all its entries one shape");
    return concatenate({static_cast<int>(n.operands.size())}, *fact(*first));
  }

  Shape traced(int a) const {
    if (!fact(a) || (dimension_ == 1 && is_scalar(*fact(a)))) return {};
    if (fact(a)->rank() != 2 || *fact(a) != transposed(*fact(a)))
      needs("trace", "a square matrix", a, "a matrix is written [[a, b], [c, d]]");
    return {};
  }

  Shape tensor_algebra(const Node& n) const {
    const int a = n.operands.front(), b = n.operands.back();
    switch (n.op()) {
      case Op::Index: return indexed(n);
      case Op::Dot: return contracted(n);
      case Op::Outer: return concatenate(*fact(a), *fact(b));
      case Op::Cross:
        if (fact(a) != fact(b) || (fact(a) != Shape{2} && fact(a) != Shape{3}))
          mismatch(a, b, "cross takes two vectors of 3 entries, or two of 2");
        return fact(a) == Shape{3} ? Shape{3} : Shape{};
      case Op::Transpose:
        if (dimension_ == 1 && is_scalar(*fact(a))) return {};
        if (fact(a)->rank() != 2) needs("transpose", "a matrix", a, "a matrix is written [[a, b], [c, d]]");
        return transposed(*fact(a));
      default: unreachable();
    }
  }

  Shape indexed(const Node& n) const {
    const int a = n.operands[0], index = n.attribute().integer();
    const Shape& shape = *fact(a);
    if (is_scalar(shape) && dimension_ == 1 && index == 0) return {};
    if (is_scalar(shape))
      fail(fmt::format("cannot take entry {} of {}", index, described(a)),
           "leave out the index, or declare a vector", {a});
    if (index < 0 || index >= shape.extents[0])
      fail(fmt::format("there is no entry {} in {}", index, described(a)),
           fmt::format("the indices go from 0 to {}", shape.extents[0] - 1), {a});
    return without_first(shape);
  }

  Shape contracted(const Node& n) const {
    const Shape &a = *fact(n.operands[0]), &b = *fact(n.operands[1]);
    if (is_scalar(a) || is_scalar(b)) {
      if (dimension_ > 1 && a != b)
        mismatch(n.operands[0], n.operands[1], "a scalar multiplies a tensor with '*'");
      return concatenate(a, b);
    }
    if (a.extents.back() != b.extents.front())
      mismatch(n.operands[0], n.operands[1],
               "the last axis of the first must be as long as the first axis of the second");
    return concatenate(without_last(a), without_first(b));
  }

  Shape derivative(const Node& n) const {
    const int a = n.operands[0];
    const Shape& shape = *fact(a);
    const std::string what = fmt::format("in {}-D, {}", dimension_, name(n.op()));
    if (n.op() == Op::Grad || n.op() == Op::WeakGrad) return concatenate(shape, {dimension_});
    if (n.op() == Op::Curl || n.op() == Op::WeakCurl) return curled(what, a);
    if (dimension_ == 1) return shape;
    if (is_scalar(shape) || shape.extents.back() != dimension_)
      needs(what, fmt::format("a last axis of {} entries", dimension_), a,
            "give one entry for each direction; the derivatives of a scalar are its grad");
    return without_last(shape);
  }

  Shape curled(const std::string& what, int a) const {
    if (dimension_ == 2 && is_scalar(*fact(a))) return {2};
    if (fact(a) != Shape{dimension_})
      needs(what, dimension_ == 2 ? "a scalar or a vector of 2 entries" : "a vector of 3 entries", a,
            "give one entry for each direction");
    return dimension_ == 2 ? Shape{} : Shape{3};
  }

  std::optional<int> nodes_per_element() const { return network().context().nodes_per_element; }

  std::optional<Shape> with_node_axis(const Node& n) const {
    ensure(nodes_per_element() || !network().context().complete, "a complete context counts the nodes");
    if (!fact(n.operands[0]) || !nodes_per_element()) return std::nullopt;
    return concatenate(*fact(n.operands[0]), {*nodes_per_element()});
  }

  void check_matrix(int m) const {
    const std::optional<int> nodes = nodes_per_element();
    if (!fact(m) || (fact(m)->rank() == 2 && *fact(m) == transposed(*fact(m)) &&
                     fact(m)->extents[0] == nodes.value_or(fact(m)->extents[0])))
      return;
    needs("apply_matrix", nodes ? fmt::format("a matrix of shape [{0}, {0}]", *nodes) : "a square matrix", m,
          "give it a row and a column for each node of an element");
  }

  void check_point(const Node& n) const {
    const int point = n.operands[1];
    if (fact(point) && fact(point) != canonical({dimension_}, dimension_))
      needs(fmt::format("in {}-D, {}", dimension_, name(n.op())),
            fmt::format("a point with {} coordinate{}", dimension_, dimension_ == 1 ? "" : "s"), point,
            "give one entry for each direction");
  }

  std::optional<Shape> expected(const Node& n) const {
    const int a = n.operands[0], field = n.operands[1];
    if (!fact(field)) return std::nullopt;
    const Role role = n.attribute().as<Role>();
    Shape wanted = for_field(n, *fact(field));
    if (!fact(a) || fact(a) == wanted || (role == Role::Value && is_scalar(*fact(a)))) return wanted;
    fail(fmt::format("{} must be {}, but {} is {}", role_of(n.expr), in_words(wanted), quoted(n.expr),
                     in_words(*fact(a))),
         role == Role::Flux ? "a flux has the field's shape and then an entry for each direction"
         : role == Role::NormalFlux
             ? "a numerical flux has the field's shape: it is the flux along n, as in dot(flux, n)"
             : "give it the field's shape, or make it a scalar",
         {a, field});
  }

  void check_state(const Node& n) const {
    const int state = n.operands[0];
    if (!fact(state) || is_scalar(*fact(state))) return;
    for (const int field : std::span(n.operands).subspan(1))
      if (fact(field) != fact(state))
        fail(fmt::format("{} cannot be the boundary state of {}", described(state), described(field)),
             "give it the field's shape, or make it a scalar", {state, field});
  }

  int dimension_;
};

}  // namespace

std::vector<std::optional<Shape>> infer_shapes(const Network& network) {
  const std::optional<int> dimension = network.context().dimension;
  return solve_for_any<ShapeRules>(network, dimension ? std::vector{*dimension} : std::vector{3, 2, 1});
}

}  // namespace opflow::typing
