#include <bit>

#include <fmt/core.h>

#include <opflow/arrays/loop/emit_access.hpp>
#include <opflow/arrays/loop/extents.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

using code::Term;

std::string key_of(const Use& use) { return name_of(spelled(use.access)); }

InlineFunction::Terms integer_terms(const Frame& frame) {
  InlineFunction::Terms inputs;
  for (const std::string& name : frame.integers()) inputs[name] = {frame.term(integer(name))};
  return inputs;
}

/// Loads come in the order of evaluation, each only if its conditions hold.
class AssignmentWriter {
 public:
  AssignmentWriter(const Frame& frame, const Statement& statement)
      : frame_(frame),
        types_(frame.types()),
        statement_(statement),
        uses_(uses_of(statement)),
        inputs_(integer_terms(frame)) {}

  /// From the use `next` on, within `open` of the statement's own conditions.
  void emit(std::size_t next = 0, std::size_t open = 0) {
    for (; next < uses_.size(); ++next) {
      const Use& use = uses_[next];
      if (open < use.own_conditions)
        return frame_.code.when(holds(statement_.conditions[open]), [&] { emit(next, open + 1); });
      if (use.writes)
        reach(use, [&](const Access& access) {
          access.store(types_.compile(statement_)(frame_.code, inputs_).at("value"));
        });
      else
        read(use, std::span(use.conditions).subspan(open));
    }
  }

 private:
  /// For a vector of conditions, whether any does.
  Term holds(const Expr& condition) const {
    if (const auto set = affine_condition(condition)) return frame_.term(set->expr(frame_.context));
    const Scalars entries = types_.compile(condition)(frame_.code, inputs_).at("value");
    Term any = entries.front();
    for (const Term& entry : std::span(entries).subspan(1)) any = code::apply(Function::Or, {any, entry});
    return any;
  }

  void read(const Use& use, std::span<const Expr> conditions) {
    const std::string key = key_of(use);
    if (conditions.empty() && !needs_check(frame_.nest, use))
      return reach(use, [&](const Access& access) { inputs_[key] = access.load(); });
    Scalars& held = variables_[key];
    while (std::ssize(held) < types_.scalar_count(use.variable()))
      held.push_back(frame_.code.variable(hint_for(use.variable()),
                                          code::literal({}, types_.scalar_type(use.variable()))));
    std::optional<Term> needed;
    for (const Expr& condition : conditions)
      needed = needed ? code::apply(Function::And, {*needed, holds(condition)}) : holds(condition);
    const auto fill = [&] {
      reach(use, [&](const Access& access) {
        const Scalars loaded = access.load();
        for (std::size_t i = 0; i < held.size(); ++i) frame_.code.assign(held[i], loaded[i]);
      });
    };
    needed ? frame_.code.when(*needed, fill) : fill();
    inputs_[key] = held;
  }

  Term subscript_value(const Use& use, const Expr& subscript) const {
    if (const auto exact = affine(subscript)) return frame_.term(*exact);
    const InlineFunction function =
        types_.compile_subscript(subscript, use.variable(), frame_.addresses, statement_.place);
    return function(frame_.code, inputs_).at("value").front();
  }

  /// An access that turns out to be out of bounds is left out, and reported.
  void reach(const Use& use, const std::function<void(const Access&)>& act) const {
    std::map<std::size_t, Term> indirect;
    std::optional<Term> inside;
    for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis) {
      const bool checks = needs_check(frame_.nest, use, axis);
      if (!checks && affine(use.access.operand(axis))) continue;
      const Term value = indirect.emplace(axis, subscript_value(use, use.access.operand(axis))).first->second;
      if (!checks) continue;
      const code::Type wide{size_of(value->type.dtype) == 8 ? DType::Int64 : frame_.addresses};
      const Term at = code::convert(value, wide),
                 extent = frame_.term(frame_.nest.at(use.variable()).extents->at(axis));
      const Term fits = code::apply(
          Function::And, {code::literal({.integer = -1}, wide) < at, at < code::convert(extent, wide)});
      inside = inside ? code::apply(Function::And, {*inside, fits}) : fits;
    }
    const auto go = [&] { act(Access(frame_, use.access, indirect)); };
    if (!inside) return go();
    std::vector<InputError>& faults = frame_.generated.faults;
    const InputError fault(use.access.place(),
                           fmt::format("a subscript of '{}' was out of bounds", use.variable()),
                           "check the data that its subscripts or conditions come from");
    const auto known = std::ranges::find(faults, std::string_view(fault.what()), &Error::what);
    const int number = static_cast<int>(known - faults.begin()) + 1;
    if (known == faults.end()) faults.push_back(fault);
    frame_.branch(*inside, go, [&] { frame_.code.assign(frame_.terms.at({Slot::Kind::Fault})[0], number); });
  }

  const Frame& frame_;
  const VariableTypes& types_;
  const Statement& statement_;
  std::vector<Use> uses_;
  InlineFunction::Terms inputs_;
  /// Of the loads that may not happen.
  std::map<std::string, Scalars> variables_;
};

class VectorWriter {
 public:
  VectorWriter(const Frame& frame, const std::string& index, int width)
      : frame_(frame), index_(index), width_(width) {}

  bool can_do(const Use& use) const {
    const auto is_affine = [](const Expr& subscript) { return affine(subscript).has_value(); };
    const std::vector<Expr>& extents = *frame_.nest.at(use.variable()).extents;
    return use.conditions.empty() && !is_indirect(use.access) && std::ranges::all_of(extents, is_affine) &&
           frame_.types().dtype(use.variable()) != DType::Bool;
  }

  void emit(const Statement& statement, const std::vector<Use>& uses) const {
    InlineFunction::Terms inputs = integer_terms(frame_);
    Scalars counters;
    for (int lane = 0; lane < width_; ++lane) counters.push_back(frame_.term(integer(index_)) + lane);
    inputs[index_] = {code::vector(counters)};
    for (const Use& use : std::span(uses).first(uses.size() - 1)) inputs[key_of(use)] = read(use);
    Scalars values = frame_.types().compile(statement)(frame_.code, inputs, width_).at("value");
    for (Term& value : values)
      if (value->kind == Term::Kind::Literal) value = frame_.code.variable("all", value);
    if (is_one_vector(uses.back())) return Access(frame_, statement.target, {}, width_).store(values);
    for (int lane = 0; lane < width_; ++lane) {
      Scalars own;
      for (const Term& value : values) own.push_back(code::lane(value, lane));
      in_lane(uses.back(), lane).store(own);
    }
  }

 private:
  std::optional<std::int64_t> stride(const Use& use) const {
    return stride_along(frame_.nest, use, frame_.generated.storage.at(use.variable()), index_);
  }

  bool is_one_vector(const Use& use) const {
    return stride(use) == 1 && frame_.types().scalar_count(use.variable()) == 1 &&
           frame_.nest.at(use.variable()).memory != code::Memory::Image;
  }

  Access in_lane(const Use& use, int lane) const {
    return {frame_, substituted(use.access, {{index_, integer(index_) + lane}})};
  }

  Scalars read(const Use& use) const {
    if (stride(use) == 0) return in_lane(use, 0).load();
    if (is_one_vector(use)) return Access(frame_, use.access, {}, width_).load();
    std::vector<Scalars> lanes(frame_.types().scalar_count(use.variable()));
    for (int lane = 0; lane < width_; ++lane)
      for (std::size_t scalar = 0; const Term& value : in_lane(use, lane).load())
        lanes[scalar++].push_back(value);
    Scalars values;
    for (const Scalars& scalar : lanes) values.push_back(code::vector(scalar));
    return values;
  }

  const Frame& frame_;
  const std::string& index_;
  int width_;
};

}  // namespace

void emit_assignment(const Frame& frame, const Statement& statement) {
  AssignmentWriter(frame, statement).emit();
}

bool emit_vector_assignment(const Frame& frame, const Statement& statement, const std::string& index,
                            int width) {
  const VectorWriter writer(frame, index, width);
  const std::vector<Use> uses = uses_of(statement);
  if (width < 2 || !std::has_single_bit(static_cast<unsigned>(width)) ||
      !std::ranges::all_of(uses, [&](const Use& use) { return writer.can_do(use); }))
    return false;
  writer.emit(statement, uses);
  return true;
}

}  // namespace opflow::loop
