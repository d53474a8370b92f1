// Expressions: immutable, tensor-valued, and interned, so that equal ones are one node.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <source_location>
#include <span>

#include <opflow/core/base/place.hpp>
#include <opflow/core/expr/type.hpp>

OPFLOW_BEGIN_API

enum class Op : std::uint8_t;
struct OPFLOW_INTERNAL Attribute;

namespace detail {
template <class T>
concept Number = std::integral<T> || std::floating_point<T>;
}  // namespace detail

/// An immutable formula with a scalar or tensor value. Equal formulas share one node of a graph, and each
/// handle on that node remembers its own place.
class Expr {
 public:
  /// Makes a literal. It is a bool, an integer or a real, as T is. A bool does not convert by itself, since
  /// one often comes from a mistaken `a == b`.
  template <detail::Number T>
  explicit(std::same_as<T, bool>) Expr(T value, std::source_location where = std::source_location::current())
      : Expr(literal(static_cast<Widest<T>>(value), where)) {}

  /// Indexes the first axis.
  Expr operator[](int index) const;

  const Place& place() const;
  /// Whether the two are the same formula. Use equal() to compare values.
  friend bool operator==(const Expr& a, const Expr& b) { return a.identity() == b.identity(); }

  // For opflow's own use.
  OPFLOW_INTERNAL Expr(Op op, std::vector<Expr> operands, Attribute attribute, Place place);
  OPFLOW_INTERNAL Op op() const;
  OPFLOW_INTERNAL std::span<const Expr> operands() const;
  const Expr& operand(std::size_t i) const { return operands()[i]; }
  OPFLOW_INTERNAL const Attribute& attribute() const;
  const void* identity() const;

 private:
  template <class T>
  using Widest =
      std::conditional_t<std::same_as<T, bool>, bool,
                         std::conditional_t<std::signed_integral<T>, std::int64_t,
                                            std::conditional_t<std::integral<T>, std::uint64_t, double>>>;
  static Expr literal(bool value, Place place);
  static Expr literal(std::int64_t value, Place place);
  static Expr literal(std::uint64_t value, Place place);
  static Expr literal(double value, Place place);

  struct OPFLOW_INTERNAL Handle;
  std::shared_ptr<const Handle> handle_;
};

/// Text that parse() reads back. A long subexpression that is used twice is written once, as a numbered
/// definition.
std::string to_string(const Expr& e);

/// Write it as {{"p", 0}, {"u", -u}}.
using NamedExprs = std::vector<std::pair<std::string, Expr>>;

OPFLOW_END_API

template <>
struct std::hash<opflow::Expr> {
  std::size_t operator()(const opflow::Expr& e) const { return std::hash<const void*>()(e.identity()); }
};
