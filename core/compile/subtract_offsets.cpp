// At a northing of 4,000,000 m, float32 resolves a quarter of a metre, and a day into a run, 8 ms. Formulas
// use only differences and phases of such values, as in sin(k * (y - y0) - omega * t). So a value is followed
// through sums, multiples and choices as an offset plus a rest. The host adds up the offsets in float64,
// where they cancel, and kernels compute with the rests.
#include <algorithm>
#include <numbers>

#include <opflow/core/compile/host_values.hpp>

namespace opflow {
namespace {

/// A value as offset + rest.
struct Split {
  Exact offset;
  /// A float32.
  Id rest;
  /// Whether the offset grows with the origin or the time. Only that is a reason to regroup a formula.
  bool is_far = false;
};

/// What a sum adds up.
struct Summands {
  Id term;
  Extent points;

  bool operator==(const Summands&) const = default;
};

class OffsetSubtraction {
  using enum Function;

 public:
  explicit OffsetSubtraction(Workspace& graph) : graph_(graph), host_(graph) {}

  Shifted run(Roots roots) && {
    for (const Id id : graph_.cone(roots)) visit(id);
    for (Id& root : roots) root = rounded_.at(root);
    DerivedNumbers numbers = std::move(host_).finish(roots);
    return {std::move(roots), std::move(numbers)};
  }

 private:
  void visit(Id id) {
    const Value value = graph_[id];
    const std::optional<Exact> exact = host_.take_over(id);
    if (exact && value.dtype != DType::Bool) {
      numbers_.emplace(id, *exact);
      splits_.emplace(id, Split{*exact, graph_.real(0), is_far_number(id)});
    } else if (const std::optional<Split> split = split_of(value)) {
      splits_.emplace(id, *split);
    }
    // A kernel takes numbers as float32, which holds no other dtype but bool.
    const bool is_passed = exact && (value.dtype == DType::Float32 || value.dtype == DType::Bool);
    rounded_[id] = is_passed ? graph_.convert(host_.rounded(*exact), value.dtype) : rebuilt(id);
  }

  bool is_far_number(Id id) const {
    const Value& value = graph_[id];
    if (value.kind == Kind::Part)
      return graph_.is_origin(id) || graph_.definition(value.operands[0]).name == "t";
    return is_real(value.dtype) && !is_real_function(value.function) && any_far(value.operands);
  }

  bool is_far(Id id) const { return splits_.contains(id) && splits_.at(id).is_far; }
  bool any_far(std::span<const Id> ids) const {
    return std::ranges::any_of(ids, [&](Id id) { return is_far(id); });
  }
  /// Whether the offsets of two values may cancel.
  bool may_cancel(Id a, Id b) const {
    return splits_.contains(a) && splits_.contains(b) && (is_far(a) || is_far(b));
  }
  Split split_or_rest(Id id) {
    return splits_.contains(id) ? splits_.at(id) : Split{host_.constant(0), rounded_.at(id)};
  }

  std::optional<Split> split_of(const Value& value) {
    if (value.operands.empty() || value.dtype == DType::Bool) return std::nullopt;
    const Id a = value.operands[0];
    switch (value.kind) {
      case Kind::Apply: return split_of_function(value);
      case Kind::Convert:
        return value.dtype == DType::Float32 && splits_.contains(a) ? std::optional(splits_.at(a))
                                                                    : std::nullopt;
      case Kind::Part: return split_of_part(a, value.index);
      case Kind::Fold:
        if (value.function != Min && value.function != Max) return std::nullopt;
        [[fallthrough]];
      case Kind::Interior:
      case Kind::Exterior:
      case Kind::At:
        if (!is_far(a) || value.dtype != DType::Float32) return std::nullopt;
        return Split{splits_.at(a).offset, with_operands(value, {splits_.at(a).rest}), true};
      default: return std::nullopt;
    }
  }

  std::optional<Split> split_of_function(const Value& value) {
    const Function f = value.function;
    const Id a = value.operands[f == Where ? 1 : 0], b = value.operands.back();
    // A choice among whole numbers may be one among coordinates.
    if (value.dtype != DType::Float32 && !(f == Where && is_integer(value.dtype))) return std::nullopt;
    if (f == Divide && !splits_.contains(a)) return split_of_mean(a, b);
    if (!splits_.contains(a) && !splits_.contains(b)) return std::nullopt;
    const Split left = split_or_rest(a), right = split_or_rest(b);
    const bool far = left.is_far || right.is_far;
    switch (f) {
      case Negate: return Split{host_.apply(f, left.offset), graph_.apply(f, {left.rest}), far};
      case Add:
      case Subtract:
        return Split{host_.apply(f, left.offset, right.offset), graph_.apply(f, {left.rest, right.rest}),
                     far};
      case Multiply: return numbers_.contains(a) ? scaled(f, b, a) : scaled(f, a, b);
      case Divide: return scaled(f, a, b);
      case Min:
      case Max:
      case Where: {
        if (!splits_.contains(a) || !splits_.contains(b)) return std::nullopt;
        const Exact offset = common_offset(left.offset, right.offset);
        std::vector rests{rest_beyond(left, offset), rest_beyond(right, offset)};
        if (f == Where) rests.insert(rests.begin(), rounded_.at(value.operands[0]));
        return Split{offset, graph_.apply(f, rests), far};
      }
      case Floor:
      case Ceil: {
        if (!far) return std::nullopt;
        const Split periods = in_periods(left, host_.constant(1));
        return Split{periods.offset, graph_.apply(f, {periods.rest}), far};
      }
      case FloorDivide: {
        if (!left.is_far || !numbers_.contains(b)) return std::nullopt;
        const Split periods = in_periods(left, right.offset);
        return Split{periods.offset, graph_.apply(f, {periods.rest, rounded_.at(b)}), far};
      }
      default: return std::nullopt;
    }
  }

  std::optional<Split> scaled(Function f, Id value, Id factor) {
    if (!splits_.contains(value) || !numbers_.contains(factor)) return std::nullopt;
    const auto [offset, rest, far] = splits_.at(value);
    return Split{host_.apply(f, offset, numbers_.at(factor)), graph_.apply(f, {rest, rounded_.at(factor)}),
                 far};
  }

  /// Of a quotient of two sums, sum(w * a) / sum(w), in which a is far: an element's mean, or a centroid.
  std::optional<Split> split_of_mean(Id numerator, Id denominator) {
    const std::optional<Summands> terms = terms_of(numerator);
    const auto factors = terms ? far_factor(terms->term) : std::nullopt;
    if (!factors) return std::nullopt;
    const auto [far, weight] = *factors;
    const bool is_element_mean = graph_[numerator].kind == Kind::Fold && !on_faces(terms->points) &&
                                 denominator == graph_.measure() &&
                                 weight == graph_.quadrature_weight(terms->points);
    const bool has_same_weights = graph_[numerator].kind == graph_[denominator].kind &&
                                  terms_of(denominator) == Summands{weight, terms->points};
    if (!is_element_mean && !has_same_weights) return std::nullopt;
    const Id rests = sum_like(numerator, graph_.multiply(rounded_.at(weight), splits_.at(far).rest));
    return Split{splits_.at(far).offset, graph_.apply(Divide, {rests, rounded_.at(denominator)}), true};
  }

  /// Nothing unless it is a sum over each element or over the mesh.
  std::optional<Summands> terms_of(Id sum) const {
    const Value& value = graph_[sum];
    if (value.kind == Kind::Fold && value.function == Add) return Summands{value.operands[0], value.folded()};
    if (value.kind != Kind::Part) return std::nullopt;
    const kernel::ArrayDefinition& array = graph_.definition(value.operands[0]);
    if (array.source != Source::Reduced || array.reduction != Add || array.probe) return std::nullopt;
    return Summands{graph_[value.operands[0]].operands[value.index], array.over};
  }

  Id sum_like(Id sum, Id term) {
    if (graph_[sum].kind == Kind::Fold) return with_operands(graph_[sum], {term});
    kernel::ArrayDefinition array = graph_.definition(graph_[sum].operands[0]);
    array.type.components = 1;
    return graph_.part(graph_.array(std::move(array), {term}), 0);
  }

  /// A short product as a far factor, and the product of the others.
  std::optional<std::pair<Id, Id>> far_factor(Id product, int depth = 4) {
    if (graph_[product].dtype != DType::Float32) return std::nullopt;
    if (is_far(product)) return std::pair(product, graph_.real(1));
    const Value value = graph_[product];
    if (!value.is(Multiply) || depth == 0) return std::nullopt;
    for (const int side : {0, 1})
      if (const auto factors = far_factor(value.operands[side], depth - 1))
        return std::pair(factors->first, graph_.multiply(factors->second, value.operands[1 - side]));
    return std::nullopt;
  }

  /// What is kept or probed, and a least or greatest value, get a second array for the rests.
  std::optional<Split> split_of_part(Id array, int component) {
    const kernel::ArrayDefinition definition = graph_.definition(array);
    const bool is_extreme =
        definition.source == Source::Reduced && (definition.reduction == Min || definition.reduction == Max);
    const bool passes_offset_on = definition.source == Source::Kept || definition.probe || is_extreme;
    if (!passes_offset_on || definition.type.dtype != DType::Float32) return std::nullopt;
    const Id held = graph_[array].operands[component];
    if (!is_far(held)) return std::nullopt;
    if (!rest_arrays_.contains(array)) {
      std::vector<Id> rests = graph_[array].operands;
      for (Id& rest : rests) rest = split_or_rest(rest).rest;
      rest_arrays_[array] = graph_.array(definition, std::move(rests));
    }
    return Split{splits_.at(held).offset, graph_.part(rest_arrays_.at(array), component), true};
  }

  /// The number between two offsets that is nearest to 0, so that neither rest is rounded more coarsely than
  /// its whole value would be. An infinite offset has no say.
  Exact common_offset(Exact a, Exact b) {
    const Exact zero = host_.constant(0);
    const auto finite_or = [&](Exact value, Exact other) {
      return host_.apply(Where, host_.apply(IsFinite, value), value, other);
    };
    a = finite_or(a, finite_or(b, zero));
    b = finite_or(b, a);
    return host_.apply(Max, host_.apply(Min, a, b), host_.apply(Min, host_.apply(Max, a, b), zero));
  }

  Id rest_beyond(const Split& value, Exact offset) {
    if (value.offset.id == offset.id) return value.rest;
    return graph_.add(value.rest, host_.rounded(host_.apply(Subtract, value.offset, offset)));
  }

  Id whole(const Split& value) { return graph_.add(value.rest, host_.rounded(value.offset)); }

  /// The value as offset * period + rest, with a whole number for the offset.
  Split in_periods(const Split& value, Exact period) {
    const Exact remainder =
        host_.apply(Multiply, host_.apply(Sign, value.offset),
                    host_.apply(Modulo, host_.apply(Abs, value.offset), host_.apply(Abs, period)));
    const Exact nearly_whole = host_.apply(Divide, host_.apply(Subtract, value.offset, remainder), period);
    return {host_.apply(Floor, host_.apply(Add, nearly_whole, host_.constant(0.5))),
            whole({remainder, value.rest})};
  }

  /// The value itself, from the rests wherever an offset cancels or drops out.
  Id rebuilt(Id id) {
    const Value value = graph_[id];
    const std::optional<Id> better = value.operands.empty() ? std::nullopt : from_rests(id, value);
    return better ? *better : graph_.rebuilt(id, rounded_);
  }

  std::optional<Id> from_rests(Id id, const Value& value) {
    const Id a = value.operands.front(), b = value.operands.back();
    if (graph_[a].dtype != DType::Float32) return std::nullopt;
    if (value.kind == Kind::Derivative && is_far(a)) return with_operands(value, {splits_.at(a).rest});
    if (value.kind == Kind::Convert && value.dtype == DType::Float64 && (is_far(a) || numbers_.contains(a)))
      return widened(splits_.at(a));
    if (value.kind != Kind::Apply) return std::nullopt;

    switch (const Function f = value.function) {
      case Add:
      case Subtract: return may_cancel(a, b) ? std::optional(whole(splits_.at(id))) : std::nullopt;
      case Floor:
      case Ceil:
      case FloorDivide: return is_far(id) ? std::optional(whole(splits_.at(id))) : std::nullopt;
      case Modulo:
        if (!is_far(a) || !numbers_.contains(b)) return std::nullopt;
        return graph_.apply(f, {in_periods(splits_.at(a), numbers_.at(b)).rest, rounded_.at(b)});
      case Sin:
      case Cos:
      case Tan:
        if (!is_far(a)) return std::nullopt;
        return graph_.apply(f, {in_periods(splits_.at(a), host_.constant(2 * std::numbers::pi)).rest});
      default: {
        if (!is_comparison(f) || !may_cancel(a, b)) return std::nullopt;
        const Split left = splits_.at(a), right = splits_.at(b);
        const Exact offset = common_offset(left.offset, right.offset);
        return graph_.apply(f, {rest_beyond(left, offset), rest_beyond(right, offset)});
      }
    }
  }

  /// For use with float64 data, the offset is passed in two parts.
  Id widened(const Split& value) {
    const auto wide = [&](Id id) { return graph_.convert(id, DType::Float64); };
    const Id offset = graph_.add(wide(host_.rounded(value.offset)),
                                 wide(host_.rounded(host_.rounding_error(value.offset))));
    return graph_.add(wide(value.rest), offset);
  }

  Id with_operands(Value value, std::vector<Id> operands) {
    value.operands = std::move(operands);
    return graph_.insert(std::move(value));
  }

  Workspace& graph_;
  HostValues host_;
  // By the ids that the values had before this pass.
  std::unordered_map<Id, Exact> numbers_;
  std::unordered_map<Id, Split> splits_;
  std::unordered_map<Id, Id> rounded_;
  std::unordered_map<Id, Id> rest_arrays_;
};

}  // namespace

Shifted subtract_offsets(Workspace& graph, const Roots& roots) { return OffsetSubtraction(graph).run(roots); }

}  // namespace opflow
