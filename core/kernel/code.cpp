#include <opflow/core/kernel/code.hpp>

#include <bit>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/types/promotion.hpp>

namespace opflow::code {
namespace {

using Kind = Term::Kind;

std::optional<std::int64_t> integer(const Term& term) {
  return term->kind == Kind::Literal ? std::optional(term->literal.integer) : std::nullopt;
}

bool is_wide(const Term& term) { return term->type.dtype == DType::Int64 && !term->type.pointer; }

Term arithmetic(Function f, const Term& a, const Term& b) {
  const bool takes_second = !a->type.pointer && !is_wide(a) && (integer(a) || is_wide(b));
  const Type& type = takes_second ? b->type : a->type;
  if (integer(a) && integer(b)) return literal(kernel::compute(f, type.dtype, a->literal, b->literal), type);
  return Term({.kind = Kind::Apply, .type = type, .operands = {a, b}, .function = f, .is_index = true});
}

/// Equal for equal terms.
std::string key(const Term& term) {
  if (term->kind == Kind::Name) return term->name;
  std::string text = fmt::format("({} {} {} {} {}", static_cast<int>(term->kind),
                                 static_cast<int>(term->function), static_cast<int>(term->type.dtype),
                                 term->type.width, std::bit_cast<std::uint64_t>(term->literal));
  for (const Term& operand : term->operands) text += " " + key(operand);
  return text + ")";
}

}  // namespace

DType storage_of(DType dtype) { return dtype == DType::Bool ? DType::UInt8 : real_part(dtype); }

int entry_bytes(const Type& type) {
  return (type.dtype == DType::Bool ? 4 : size_of(type.dtype)) * type.width;
}

Term::Term(int literal) : Term(Node{.kind = Kind::Literal, .literal = {.integer = literal}}) {}

Term Term::operator[](const Term& index) const {
  return Term({Kind::Entry, {node_->type.dtype, node_->type.width}, {*this, index}});
}

Term literal(kernel::Word value, const Type& type) {
  return Term({.kind = Kind::Literal, .type = type, .literal = value});
}

Term apply(Function f, std::vector<Term> operands) {
  Type type = operands.back()->type;
  if (is_predicate(f)) type.dtype = DType::Bool;
  return Term({Kind::Apply, type, std::move(operands), f});
}

Term multiply_add(const Term& a, const Term& b, const Term& c) {
  return Term({Kind::MultiplyAdd, c->type, {a, b, c}});
}

Term reciprocal(const Term& a) { return Term({Kind::Reciprocal, a->type, {a}}); }

Term convert(const Term& value, const Type& type) {
  if (value->type.dtype == type.dtype && value->type.width == type.width) return value;
  if (value->kind == Kind::Literal)
    return literal(kernel::convert(value->literal, value->type.dtype, type.dtype), type);
  if (value->type.width != type.width && value->type.dtype != type.dtype)
    return convert(convert(value, {type.dtype}), type);
  return Term({Kind::Convert, type, {value}});
}

Term with_width(const Term& pointer, int width) {
  return convert(pointer, {pointer->type.dtype, width, pointer->type.pointer});
}

Term lane(const Term& vector, int index) {
  if (vector->type.width == 1) return vector;
  return Term({Kind::Lane, {vector->type.dtype}, {vector, index}});
}

Term vector(std::vector<Term> lanes) {
  if (lanes.size() == 1) return lanes[0];
  const Type type{lanes[0]->type.dtype, static_cast<int>(lanes.size())};
  return Term({Kind::Vector, type, std::move(lanes)});
}

Term any_lane(const Term& mask) {
  return mask->type.width == 1 ? mask : Term({Kind::AnyLane, {DType::Bool}, {mask}});
}

Term unaligned(const Term& pointer, int width) {
  return width == 1 ? pointer[0] : Term({Kind::Unaligned, {pointer->type.dtype, width}, {pointer}});
}

Term group_id(int axis) { return Term({Kind::GroupId, {}, {axis}}); }
Term local_id(int axis) { return Term({Kind::LocalId, {}, {axis}}); }

Term operator+(const Term& a, const Term& b) {
  if (integer(b) == 0) return a;
  return integer(a) == 0 ? b : arithmetic(Function::Add, a, b);
}

Term operator-(const Term& a, const Term& b) {
  return integer(b) == 0 ? a : arithmetic(Function::Subtract, a, b);
}

Term operator*(const Term& a, const Term& b) {
  if (integer(a) == 0 || integer(b) == 1) return a;
  return integer(b) == 0 || integer(a) == 1 ? b : arithmetic(Function::Multiply, a, b);
}

Term operator/(const Term& a, int b) {
  if (integer(a)) return literal({.integer = *integer(a) / b}, a->type);
  return b == 1 ? a : Term({Kind::Quotient, a->type, {a, b}});
}

Term operator%(const Term& a, int b) {
  if (integer(a)) return literal({.integer = *integer(a) % b}, a->type);
  return b == 1 ? Term(0) : Term({Kind::Remainder, a->type, {a, b}});
}

Term operator<(const Term& a, const Term& b) { return apply(Function::Less, {a, b}); }

Term Builder::fresh_name(const std::string& hint, const Type& type) {
  return Term({.kind = Kind::Name, .type = type, .name = hint + std::to_string(name_uses_[hint]++)});
}

Term Builder::parameter(const std::string& hint, const Type& type) {
  return procedure_.parameters.emplace_back(fresh_name(hint, type));
}

Term Builder::let(const std::string& hint, const Term& value) {
  if (value->kind == Kind::Name || value->kind == Kind::Literal) return value;
  Term name = fresh_name(hint, value->type);
  add({Statement::Kind::Let, {name, value}});
  return name;
}

Term Builder::share(const std::string& hint, const Term& value) {
  const std::string wanted = key(value);
  for (const Scope& scope : open_)
    if (const auto known = scope.shared.find(wanted); known != scope.shared.end()) return known->second;
  return open_.back().shared.emplace(wanted, let(hint, value)).first->second;
}

Term Builder::variable(const std::string& hint, const Term& initial) {
  Term name = fresh_name(hint, initial->type);
  add({Statement::Kind::Variable, {name, initial}});
  return name;
}

Term Builder::array(const std::string& hint, const Type& entry, int size, Memory memory) {
  Term name = fresh_name(hint, {entry.dtype, entry.width, memory});
  // Outside all control flow: local memory belongs to the whole group, and NVIDIA's compiler gave wrong
  // results for private arrays in inner scopes.
  open_.front().statements.push_back({Statement::Kind::Array, {name, size}});
  return name;
}

Term Builder::scratch(const std::string& hint, const Type& entry, int size) {
  std::vector<Statement>& outermost = open_.front().statements;
  const auto [known, is_new] = scratch_.try_emplace({hint, entry.dtype}, outermost.size());
  if (is_new) return array(hint, entry, size, Memory::Local);
  std::vector<Term>& declared = outermost[known->second].terms;
  if (declared[1]->literal.integer < size) declared[1] = size;
  return declared[0];
}

void Builder::nest(Statement statement, const Body& body) {
  open_.emplace_back();
  body();
  statement.body = std::move(open_.back().statements);
  open_.pop_back();
  add(std::move(statement));
}

void Builder::loop(const std::string& hint, int count, int unroll,
                   const std::function<void(const Term&)>& body) {
  if (count == 1) return block([&] { body(0); });
  const Term counter = fresh_name(hint, {});
  nest({Statement::Kind::Loop, {counter, 0, count, 1}, {}, std::min(unroll, count)}, [&] { body(counter); });
}

void Builder::loop(const std::string& hint, const Term& begin, const Term& end, const Term& stride,
                   const std::function<void(const Term&)>& body, int unroll) {
  const Term counter = fresh_name(hint, {is_wide(begin) || is_wide(end) ? DType::Int64 : DType::Int32});
  nest({Statement::Kind::Loop, {counter, begin, end, stride}, {}, unroll}, [&] { body(counter); });
}

Term Builder::subroutine(const std::string& hint, const std::vector<Type>& parameters,
                         const std::function<void(const std::vector<Term>&)>& body) {
  Term name = fresh_name(hint, {});
  Subroutine made{name->name};
  for (const Type& type : parameters) made.parameters.push_back(fresh_name("given", type));
  std::vector<Scope> outer = std::exchange(open_, std::vector<Scope>(1));
  body(made.parameters);
  made.body = std::move(std::exchange(open_, std::move(outer)).front().statements);
  procedure_.subroutines.push_back(std::move(made));
  return name;
}

void Builder::call(const Term& subroutine, std::vector<Term> arguments) {
  arguments.insert(arguments.begin(), subroutine);
  add({Statement::Kind::Call, std::move(arguments)});
}

Procedure Builder::finish() {
  procedure_.body = std::move(open_.front().statements);
  return std::move(procedure_);
}

}  // namespace opflow::code
