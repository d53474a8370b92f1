// The dtypes of a kernel's variables, and the shapes of their entries.
#pragma once

#include <opflow/arrays/loop/nest.hpp>
#include <opflow/core/compile/inline_function.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::loop {

using DTypes = std::map<std::string, DType>;

/// What the sizes of a call ask of the dtypes that nothing else settles.
struct Widths {
  /// Of indices and parameters where they are values: int32, int64, or float64 if no integer holds all that
  /// is computed from them.
  DType integers = DType::Int32;
  /// Whether a temporary adds up more terms than float32 can.
  bool has_long_sums = false;
  auto operator<=>(const Widths&) const = default;
};

class VariableTypes {
 public:
  /// What is written takes the type that holds all its values. Throws a TypeError if that leaves one open.
  VariableTypes(const Nest& nest, const DTypes& given, const Widths& widths = {});

  DType dtype(const std::string& variable) const { return *types_.at(variable).dtype; }
  const Shape& entry(const std::string& variable) const { return *types_.at(variable).shape; }
  // Of the scalars of one entry. A complex number has two.
  code::Type scalar_type(const std::string& variable) const { return {real_part(dtype(variable))}; }
  int scalar_count(const std::string& variable) const {
    return entry(variable).size() * parts_of(dtype(variable));
  }

  /// `e` as the result "value", of inputs that are named as spelled() names them.
  InlineFunction compile(const Expr& e) const;
  /// The same for a statement's value, in the dtype of its target.
  InlineFunction compile(const Statement& statement) const;
  /// The same for a subscript of `array`. Throws a TypeError unless it is a whole number.
  InlineFunction compile_subscript(const Expr& subscript, const std::string& array, DType integers,
                                   const Place& place) const;

 private:
  std::map<std::string, Type> inputs_of(const Expr& e, DType integers) const;
  /// As spelled(), with a parameter that has been fixed as wide as the others.
  Expr as_value(const Expr& e) const;
  void learn(const Nest& nest, const DTypes& given);
  void make_room(const Nest& nest, DTypes given, const Widths& widths);
  bool widen(const Variable& variable, const Expr& value, bool has_dtype);
  bool learn_from(const Nest& nest, const Statement& statement, const DTypes& given);

  std::map<std::string, Type> types_;
  /// What a variable without a type stands for meanwhile: a literal that it is assigned.
  std::map<std::string, Expr> literals_;
  /// Float32 if all real arguments are.
  DType precision_ = DType::Float64;
  DType integers_ = DType::Int32;
  /// The variables that are as wide as indices are, if they hold int32: nobody has asked for that dtype.
  Names like_indices_;
  /// Those whose terms are computed in wide integers.
  Names sums_;
};

/// The dtype of real numbers with no other partner.
DType precision_of(const Nest& nest, const DTypes& given);

}  // namespace opflow::loop
