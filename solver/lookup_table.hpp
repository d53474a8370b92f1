#pragma once

#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/kernel/interval.hpp>

namespace opflow {

/// A function that is linear between given points, and constant beyond the first and the last.
class LookupTable : public Callable {
 public:
  /// `from` rises, and has as many entries as `to`: two or more.
  LookupTable(std::string name, std::vector<double> from, std::vector<double> to);

  static Expr look_up(const std::shared_ptr<const LookupTable>& table, const Arg& at);
  /// Null unless `e` is a call of one.
  static const LookupTable* called_by(const Expr& e);

  /// In radians: the width of a range, times the highest speed within it. A brief pulse so forbids a long
  /// step that only touches it.
  double variation(kernel::Interval arguments) const;

  Type result_type(int result, std::span<const Type> arguments, DType precision) const override;
  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override;
  std::shared_ptr<const Callable> tangent() const override;
  std::shared_ptr<const Callable> adjoint(std::size_t /*argument*/) const override { return tangent(); }

 private:
  std::vector<double> from_;
  std::vector<double> to_;
  std::vector<double> speeds_;
  /// Whether it takes a change too, and gives the tangent.
  bool is_tangent_ = false;
};

}  // namespace opflow
