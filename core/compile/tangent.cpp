#include <opflow/core/compile/tangent.hpp>

#include <algorithm>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

/// A value with operators, so that the rules read as they do in a table of derivatives.
struct Scalar {
  Workspace& graph;
  Id id;

  Scalar number(double value) const { return {graph, graph.constant(value, graph[id].dtype)}; }
  Scalar apply(Function f) const { return {graph, graph.apply(f, {id})}; }
  Scalar apply(Function f, const Scalar& b) const { return {graph, graph.apply(f, {id, b.id})}; }
  Scalar choose(const Scalar& a, const Scalar& b) const { return {graph, graph.where(id, a.id, b.id)}; }
  Scalar is_zero() const { return apply(Function::Equal, number(0)); }

  Scalar operator-() const { return apply(Function::Negate); }
  Scalar operator+(const Scalar& b) const { return apply(Function::Add, b); }
  Scalar operator-(const Scalar& b) const { return apply(Function::Subtract, b); }
  Scalar operator*(const Scalar& b) const { return apply(Function::Multiply, b); }
  Scalar operator/(const Scalar& b) const { return apply(Function::Divide, b); }
};

/// f'(a), where f(a) is `r`. At the tip of a root it is 0, so that the length of a zero vector has one.
Scalar slope_of(Function f, const Scalar& a, const Scalar& r) {
  using enum Function;
  const Scalar zero = a.number(0), one = a.number(1);
  switch (f) {
    case Negate: return -one;
    case Abs: return a.apply(Sign);
    case Sign:
    case Floor:
    case Ceil: return zero;
    case Sqrt: return r.is_zero().choose(zero, a.number(0.5) / r);
    case Cbrt: return r.is_zero().choose(zero, one / (a.number(3) * r * r));
    case Exp: return r;
    case Expm1: return r + one;
    case Log: return one / a;
    case Log1p: return one / (one + a);
    case Log2: return a.number(std::numbers::log2e) / a;
    case Log10: return a.number(std::numbers::log10e) / a;
    case Sin: return a.apply(Cos);
    case Cos: return -a.apply(Sin);
    case Tan: return one + r * r;
    case Asin: return one / (one - a * a).apply(Sqrt);
    case Acos: return -one / (one - a * a).apply(Sqrt);
    case Atan: return one / (one + a * a);
    case Sinh: return a.apply(Cosh);
    case Cosh: return a.apply(Sinh);
    case Tanh: return one - r * r;
    case Asinh: return one / (a * a + one).apply(Sqrt);
    case Acosh: return one / (a * a - one).apply(Sqrt);
    case Atanh: return one / (one - a * a);
    case Erf: return a.number(2 * std::numbers::inv_sqrtpi) * (-(a * a)).apply(Exp);
    case Erfc: return a.number(-2 * std::numbers::inv_sqrtpi) * (-(a * a)).apply(Exp);
    default: unreachable();
  }
}

/// The change of r = f(a, b).
Scalar change_of(Function f, const Scalar& a, const Scalar& b, const Scalar& r, const Scalar& da,
                 const Scalar& db) {
  using enum Function;
  const Scalar zero = r.number(0);
  switch (f) {
    case Add: return da + db;
    case Subtract: return da - db;
    case Multiply: return da * b + a * db;
    case Divide: return (da - r * db) / b;
    case FloorDivide: return zero;
    case Modulo: return da - a.apply(FloorDivide, b) * db;
    case Power:
      return a.is_zero().choose(b.apply(Equal, b.number(1)).choose(da, zero),
                                r * (b / a * da + a.apply(Log) * db));
    case Min: return a.apply(LessEqual, b).choose(da, db);
    case Max: return a.apply(GreaterEqual, b).choose(da, db);
    case Atan2: return (b * da - a * db) / (a * a + b * b);
    case Hypot: return r.is_zero().choose(zero, (a * da + b * db) / r);
    default: unreachable();
  }
}

class ForwardSweep {
 public:
  ForwardSweep(Workspace& graph, const std::map<Id, Id>& changes)
      : graph_(graph), changes_(changes.begin(), changes.end()) {
    for (const auto& [part, change] : changes) inputs_.insert(graph[part].operands.at(0));
  }

  /// Its operands have been visited.
  void visit(Id id) {
    const Value value = graph_[id];
    // A call takes whole arrays.
    const auto moves = [&](Id a) { return varies(a) || (value.kind == Kind::Array && inputs_.contains(a)); };
    if (varies(id) || !is_real(value.dtype) || std::ranges::none_of(value.operands, moves)) return;
    if (const Id found = derive(id, value); !graph_.equals(found, 0)) changes_.emplace(id, found);
  }

  Id change(Id id) { return varies(id) ? changes_.at(id) : graph_.constant(0.0, graph_[id].dtype); }

 private:
  bool varies(Id id) const { return changes_.contains(id); }

  Id derive(Id id, const Value& value) {
    switch (value.kind) {
      case Kind::Apply: return of_function(id, value);
      case Kind::Array: return of_array(id, value);
      case Kind::Part: return of_part(value);
      case Kind::Fold: return value.function == Function::Add ? of_linear(value) : of_extreme_fold(id, value);
      default: return of_linear(value);
    }
  }

  Id of_function(Id id, const Value& value) {
    const std::vector<Id>& in = value.operands;
    if (value.is(Function::Where)) return graph_.where(in[0], change(in[1]), change(in[2]));
    const Scalar a{graph_, in.front()}, r{graph_, id}, da{graph_, change(in.front())};
    if (in.size() == 1) return (slope_of(value.function, a, r) * da).id;
    return change_of(value.function, a, {graph_, in[1]}, r, da, {graph_, change(in[1])}).id;
  }

  /// A change may vary at fewer points than its value, as that of x + element_mean(u) does.
  Id of_linear(Value value) {
    for (std::size_t i = value.kind == Kind::OwnProduct ? 1 : 0; i < value.operands.size(); ++i)
      value.operands[i] = change(value.operands[i]);
    const Extent points = graph_[value.operands[0]].extent;
    if (value.kind == Kind::Projection && !degree_of(points)) return value.operands[0];
    if (value.is_trace() && points != Extent::Node) value.extent = Extent::Face;
    return graph_.insert(std::move(value));
  }

  Id of_array(Id id, const Value& value) {
    kernel::ArrayDefinition definition = graph_.definition(id);
    if (definition.source == Source::Called)
      throw TypeError("tangent", fmt::format("'{}' has no derivative", definition.name),
                      "write it in the operator language");
    definition.name = "change of " + definition.name;
    const bool is_extreme = definition.source == Source::Reduced && definition.reduction != Function::Add;
    definition.reduction = Function::Add;
    std::vector<Id> entries;
    entries.reserve(2 * value.operands.size());
    for (int i = 0; i < std::ssize(value.operands); ++i)
      entries.push_back(is_extreme
                            ? at_extreme(value.operands[i], graph_.part(id, i), change(value.operands[i]))
                            : change(value.operands[i]));
    // Places that tie for an extreme share it, so their number follows the sums of their changes.
    for (int i = 0; is_extreme && i < std::ssize(value.operands); ++i)
      entries.push_back(at_extreme(value.operands[i], graph_.part(id, i), graph_.constant(1.0, value.dtype)));
    definition.type.components = static_cast<int>(entries.size());
    return graph_.array(std::move(definition), std::move(entries));
  }

  Id of_part(const Value& value) {
    const Id array = value.operands[0], changed = changes_.at(array);
    const int components = graph_.definition(array).type.components;
    if (!varies(graph_[array].operands[value.index])) return graph_.constant(0.0, value.dtype);
    const Id part = graph_.part(changed, value.index);
    if (graph_.definition(changed).type.components == components) return part;
    return graph_.apply(Function::Divide, {part, graph_.part(changed, components + value.index)});
  }

  Id of_extreme_fold(Id id, const Value& value) {
    const auto total = [&](Id term) {
      Value sum = value;
      sum.function = Function::Add;
      sum.operands = {at_extreme(value.operands[0], id, term)};
      return graph_.insert(std::move(sum));
    };
    return graph_.apply(Function::Divide,
                        {total(change(value.operands[0])), total(graph_.constant(1.0, value.dtype))});
  }

  /// `term` where `value` takes its extreme, and 0 elsewhere.
  Id at_extreme(Id value, Id extreme, Id term) {
    return graph_.where(graph_.apply(Function::Equal, {value, extreme}), term,
                        graph_.constant(0.0, graph_[term].dtype));
  }

  Workspace& graph_;
  /// Only of the values that vary.
  std::unordered_map<Id, Id> changes_;
  /// The arrays that the given changes are of.
  std::set<Id> inputs_;
};

}  // namespace

std::vector<Id> tangents(Workspace& graph, const std::vector<Id>& values, const std::map<Id, Id>& changes) {
  ForwardSweep sweep(graph, changes);
  for (const Id id : graph.cone(values)) sweep.visit(id);
  std::vector<Id> found(values.size());
  std::ranges::transform(values, found.begin(), [&](Id id) { return sweep.change(id); });
  return found;
}

}  // namespace opflow
