#include <opflow/arrays/loop/frame.hpp>

#include <cctype>

namespace opflow::loop {

using code::Term;

Names Frame::integers() const {
  Names names;
  for (const auto& [slot, value] : terms)
    if (slot.kind == Slot::Kind::Integer) names.push_back(slot.name);
  return names;
}

Frame Frame::with(const std::string& integer, const Term& value, const Set& holds) const {
  Frame inner = given(holds);
  inner.terms.insert_or_assign({Slot::Kind::Integer, integer}, code::convert(value, {addresses}));
  return inner;
}

Frame Frame::given(const Set& holds) const {
  Frame inner = *this;
  inner.context = context & holds;
  return inner;
}

Term Frame::term(const Expr& e) const {
  if (e.op() == Op::Input) return terms.at({Slot::Kind::Integer, name_of(e)});
  if (e.op() == Op::Literal)
    return code::literal({.integer = value_at(e, {})}, {literal_integer(e) ? addresses : DType::Bool});
  if (e.op() != Op::Pointwise) return term(e.operand(0));
  std::vector<Term> in;
  for (const Expr& operand : e.operands()) in.push_back(term(operand));
  const auto f = e.attribute().as<Function>();
  if (f == Function::Add) return in[0] + in[1];
  if (f == Function::Subtract) return in[0] - in[1];
  if (f == Function::Multiply) return in[0] * in[1];
  const auto divisor = literal_integer(e.operands().back());
  if (e.operand(0).op() == Op::Annotate && divisor && std::in_range<int>(*divisor)) {
    if (f == Function::FloorDivide) return in[0] / static_cast<int>(*divisor);
    if (f == Function::Modulo) return code::convert(in[0] % static_cast<int>(*divisor), {addresses});
  }
  return code::apply(f, std::move(in));
}

void Frame::guard(const Set& condition, const Body& body) const {
  if (context.within(condition)) return body(*this);
  const Frame inner = given(condition);
  if (!inner.context.empty()) code.when(term(condition.expr(context)), [&] { body(inner); });
}

void Frame::branch(const Term& condition, const std::function<void()>& then,
                   const std::function<void()>& otherwise) const {
  const Term holds = code.let("holds", condition);
  code.when(holds, then);
  code.when(code::apply(Function::Not, {holds}), otherwise);
}

std::string hint_for(const std::string& name) {
  std::string hint;
  for (const unsigned char c : name)
    if (c < 0x80 && std::isalnum(c))
      hint += static_cast<char>(std::tolower(c));
    else if (!hint.empty() && hint.back() != '_')
      hint += '_';
  if (hint.empty() || std::isdigit(hint.front()) || hint.starts_with("cl_")) hint.insert(0, "v");
  return hint.back() == '_' ? hint : hint + '_';
}

}  // namespace opflow::loop
