// Several fields as the entries of one vector, which a kernel reads together.
#pragma once

#include <opflow/solver/state.hpp>

namespace opflow {

class Packing {
 public:
  using FieldShapes = std::vector<std::pair<std::string, Shape>>;

  Packing(Discretization dg, FieldShapes fields, Domain domain, bool is_complex = false);
  /// The vector is real, so that methods need not know of complex fields, and may take any function of them.
  explicit Packing(const State& state);

  const Discretization& discretization() const { return dg_; }
  /// A complex field in a real vector has one more axis, for its real and its imaginary part.
  const FieldShapes& fields() const { return fields_; }
  const std::set<std::string>& split_fields() const { return split_; }
  /// Whether it is that of `state`.
  bool fits(const State& state) const;
  std::vector<std::string> names() const;
  /// The name of the field that has this entry of the vector.
  const std::string& field_of(int entry) const;
  /// The discretization's precision, or the complex dtype of that.
  DType dtype() const { return dtype_; }
  const Domain& domain() const { return domain_; }
  /// The number of entries.
  int size() const;
  /// Of a vector with this many entries; by default, with all.
  Type type(std::optional<int> entries = {}) const;
  /// Stand-ins for such a vector, and for each field by itself.
  Field placeholder(std::optional<int> entries = {}) const;
  Fields placeholders() const;
  /// A real factor for vectors, with a number for each entry, or on their domain for each value.
  Field factor(const std::vector<double>& entries) const { return dg_.field(entries, factor_type()); }
  Type factor_type(const Domain& domain = Domain::scalar()) const;

  /// One of `op`'s results for each field, in order, each expected to have its field's shape. `what` names
  /// them in messages. `absent` gives the value for a field without one, or throws.
  NamedExprs by_field(const Operator& op, const std::string& what,
                      const std::function<Expr(const std::string& field)>& absent) const;
  /// `op` must have a rate for each field.
  NamedExprs rates_by_field(const Operator& op) const;

  /// `values` has one expression for each field, in order.
  Expr pack(const NamedExprs& values) const;
  /// `results` with the fields taken from `packed`, and with `time` for t. Boundary states replace only what
  /// is read from memory, so `packed` must be an input, stored() or kept.
  NamedExprs over(const NamedExprs& results, const Expr& packed, const Expr& time) const;
  /// pack(over(...)): an operator from vectors to vectors.
  Expr apply(const NamedExprs& results, const Expr& packed, const Expr& time) const;

 private:
  Discretization dg_;
  FieldShapes fields_;
  Domain domain_;
  DType dtype_;
  std::set<std::string> split_;
};

/// With a last axis for the real and the imaginary part.
Shape with_parts(Shape shape);
/// The entries of a value of this type, in the order of Field::values(). A complex one gives two.
std::vector<Expr> real_entries(const Expr& value, const Shape& shape, bool is_complex);

/// The distance from 1 to the next number of a real dtype.
double epsilon(DType precision);

/// `e` on the volume: a scalar is repeated at every node.
Expr volume_value(const Expr& e);

/// Marks a value as one to hand to later kernels, which would otherwise compute it again.
Expr stored(const Expr& value, const std::string& name);

}  // namespace opflow
