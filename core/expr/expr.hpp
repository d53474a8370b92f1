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

namespace opflow {

enum class Op : std::uint8_t;
struct Attribute;

namespace detail {
template <class T>
concept Number = std::integral<T> || std::floating_point<T>;
}  // namespace detail

/// A handle on a node of the graph. The node is shared by all equal expressions; the place is the handle's.
class Expr {
 public:
  /// A literal: bool, integer or real, as T is. A bool must be asked for, since `a == b` is one by mistake.
  template <detail::Number T>
  explicit(std::same_as<T, bool>) Expr(T value, std::source_location where = std::source_location::current())
      : Expr(literal(static_cast<Widest<T>>(value), where)) {}

  /// Entry or row `index` along the first axis.
  Expr operator[](int index) const;

  const Place& place() const;
  /// Holds for equal expressions, wherever they were written. Use equal() to compare values.
  friend bool operator==(const Expr& a, const Expr& b) { return a.identity() == b.identity(); }

  // The node, for opflow's own passes. These are no part of the API.
  Expr(Op op, std::vector<Expr> operands, Attribute attribute, Place place);
  Op op() const;
  std::span<const Expr> operands() const;
  const Expr& operand(std::size_t i) const { return operands()[i]; }
  const Attribute& attribute() const;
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

  struct Handle;
  std::shared_ptr<const Handle> handle_;
};

/// Text that parse() reads back. A subexpression that is long and used twice is written once, as a
/// numbered definition, so the text grows with the graph and not with its unfolded tree.
std::string to_string(const Expr& e);

/// Expressions by name, in the order given.
using NamedExprs = std::vector<std::pair<std::string, Expr>>;

}  // namespace opflow

template <>
struct std::hash<opflow::Expr> {
  std::size_t operator()(const opflow::Expr& e) const { return std::hash<const void*>()(e.identity()); }
};
