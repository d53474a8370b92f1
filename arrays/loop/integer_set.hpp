// isl's sets and quasi-affine functions, over named integers. Loop indices and parameters are all isl
// parameters here, so operands line up by name and nothing keeps count of dimensions.
#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/kernel/counts.hpp>

struct isl_set;
struct isl_pw_aff;

namespace opflow::loop {

using Names = std::vector<std::string>;
class Set;
template <class T>
struct Locked;

/// Piecewise, and not necessarily defined everywhere. Like Set it is immutable, and safe between threads.
class Affine {
 public:
  Affine(std::int64_t value);
  static Affine named(const std::string& name);

  friend Affine operator+(const Affine& a, const Affine& b);
  friend Affine operator-(const Affine& a, const Affine& b);
  friend Affine operator*(const Affine& a, std::int64_t factor);
  /// Rounds down.
  friend Affine operator/(const Affine& a, std::int64_t divisor);
  friend Affine smaller(const Affine& a, const Affine& b);
  friend Affine larger(const Affine& a, const Affine& b);
  friend Set operator<=(const Affine& a, const Affine& b);
  friend Set same(const Affine& a, const Affine& b);

  /// Undefined outside `where`.
  Affine on(const Set& where) const;
  /// `other` where this is undefined.
  Affine or_else(const Affine& other) const;
  /// Where each piece holds, and its formula, which is defined everywhere.
  std::vector<std::pair<Set, Affine>> pieces() const;
  /// The simplest expression that is right within `context`. An annotated dividend is not negative.
  Expr expr(const Set& context) const;

 private:
  friend class Set;
  explicit Affine(isl_pw_aff* owned, std::nullptr_t);
  Locked<isl_pw_aff> copy() const;
  std::shared_ptr<isl_pw_aff> raw_;
};

/// Both ends belong to it.
struct Range {
  std::int64_t first;
  std::int64_t last;
  std::int64_t size() const { return last - first + 1; }
};

class Set {
 public:
  /// No constraint.
  Set();
  static Set nothing();
  /// In isl's notation, with every name a parameter.
  static std::optional<Set> read(const Names& names, const std::string& constraints);
  static Set of(const LoopParameters& values);
  static Set between(const Affine& first, const Affine& value, const Affine& last);

  friend Set operator&(const Set& a, const Set& b);
  friend Set operator|(const Set& a, const Set& b);
  friend Set operator-(const Set& a, const Set& b);
  friend Set operator<=(const Affine& a, const Affine& b);
  friend Set same(const Affine& a, const Affine& b);

  bool empty() const;
  bool within(const Set& other) const;
  /// Whether only finitely many values of `indices` go with any values of the other names.
  bool bounds(const Names& indices) const;
  /// Those that it constrains.
  Names names() const;

  // Projections.
  Set without(const Names& names) const;
  Set only(const Names& names) const;
  /// Without the constraints that mention `name`, and without what follows from them.
  Set ignoring(const std::string& name) const;
  Set renamed(const std::function<std::string(const std::string&)>& new_name) const;
  Set renamed(const std::string& from, const std::string& to) const;
  /// With `value`, which does not mention the name, in the place of `name`.
  Set with(const std::string& name, const Affine& value) const;
  /// The same set in disjoint parts, each a conjunction.
  std::vector<Set> parts() const;

  /// None if it is empty, or if no numbers bound the value.
  std::optional<Range> range(const Affine& value) const;
  /// As functions of `known`. The value must be bounded for each choice of them.
  Affine lowest(const Affine& value, const Names& known) const;
  Affine highest(const Affine& value, const Names& known) const;
  /// A point of a set that is not empty.
  LoopParameters example() const;
  /// By enumeration, of a finite set.
  double count(const Names& indices) const;

  /// The simplest condition that is right within `context`.
  Expr expr(const Set& context = {}) const;

 private:
  friend class Affine;
  explicit Set(isl_set* owned);
  Locked<isl_set> get() const;
  Locked<isl_set> copy() const;
  std::shared_ptr<isl_set> raw_;
};

inline Set operator<(const Affine& a, const Affine& b) { return a + 1 <= b; }

}  // namespace opflow::loop
