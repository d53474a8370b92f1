// What stands in an operator for a geometry's quantities and for its potentials, until bind() replaces it.
#pragma once

#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/potentials/formulas.hpp>

namespace opflow::potentials {

/// Targets have only the first two. The core is that of point_source().
enum class Quantity : std::uint8_t { Position, Core, Tangent, Normal, Curvature, Weights, CurveIndex };

std::string to_string(Quantity quantity, const std::string& targets);

/// Its domain is unknown, so inference refuses it in an operator that is to run.
class Symbol : public Callable {
 public:
  Symbol(const std::string& name, std::string targets);
  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override;

  std::string targets;
};

class QuantitySymbol : public Symbol {
 public:
  QuantitySymbol(Quantity quantity, const std::string& targets);
  Type result_type(int result, std::span<const Type> arguments, DType precision) const override;

  Quantity quantity;
};

/// Its arguments are the density, and the wave number if the kernel has one.
class PotentialSymbol : public Symbol {
 public:
  PotentialSymbol(const PotentialKind& kind, const At& at);
  Type result_type(int result, std::span<const Type> arguments, DType precision) const override;

  PotentialKind kind;
  Side side;
};

/// Equal arguments give one node.
Expr symbol(Quantity quantity, const std::string& targets, const Place& place);
Expr symbol(const PotentialKind& kind, const Kernel& kernel, const Arg& density, const At& at);

/// Null unless `e` is such a symbol.
template <class Kind>
const Kind* find_symbol(const Expr& e) {
  return e.op() == Op::Call ? dynamic_cast<const Kind*>(e.attribute().as<Called>().callable.get()) : nullptr;
}

/// The dtype and shape of a potential, as far as they are known. `wave_number` is null for Laplace's kernel.
/// Throws a TypeError for arguments that it cannot take.
Type potential_type(const PotentialKind& kind, const Type& density, const Type* wave_number);

}  // namespace opflow::potentials
