#include <opflow/potentials/symbols.hpp>

#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/scheduler/call.hpp>

namespace opflow::potentials {
namespace {

std::string at_targets(const std::string& name, const std::string& targets) {
  return targets.empty() ? name : fmt::format("{}@{}", name, targets);
}

std::string name_of(const PotentialKind& kind, const At& at) {
  constexpr std::array kSides{"", "_interior", "_exterior"};
  return at_targets(to_string(kind) + kSides.at(static_cast<std::size_t>(at.side)), at.targets);
}

void check_wave_number(const Type& type) {
  if (type.shape.value_or(Shape{}) != Shape{} || type.domain.value_or(Domain::scalar()) != Domain::scalar() ||
      (type.dtype && is_complex(*type.dtype)))
    throw TypeError("", "the wave number is " + to_string(type), "give one real number");
}

}  // namespace

std::string to_string(Quantity quantity, const std::string& targets) {
  constexpr std::array kNames{"position",  "core",    "curve_tangent", "curve_normal",
                              "curvature", "weights", "curve_index"};
  return at_targets(kNames.at(static_cast<std::size_t>(quantity)), targets);
}

Symbol::Symbol(const std::string& name, std::string targets)
    : Callable(name, Kind::LayerPotential, {name}), targets(std::move(targets)) {}

std::unique_ptr<PreparedCall> Symbol::prepare(const CallSite& /*site*/) const { unreachable(); }

QuantitySymbol::QuantitySymbol(Quantity quantity, const std::string& targets)
    : Symbol(to_string(quantity, targets), targets), quantity(quantity) {}

Type QuantitySymbol::result_type(int /*result*/, std::span<const Type> /*arguments*/,
                                 DType /*precision*/) const {
  using enum Quantity;
  return {quantity == CurveIndex ? DType::Int32 : DType::Float64,
          quantity == Position || quantity == Tangent || quantity == Normal ? Shape{2} : Shape{}};
}

PotentialSymbol::PotentialSymbol(const PotentialKind& kind, const At& at)
    : Symbol(name_of(kind, at), at.targets), kind(kind), side(at.side) {}

Type PotentialSymbol::result_type(int /*result*/, std::span<const Type> arguments,
                                  DType /*precision*/) const {
  return potential_type(kind, arguments[0], arguments.size() > 1 ? &arguments[1] : nullptr);
}

Expr symbol(Quantity quantity, const std::string& targets, const Place& place) {
  static Memo<std::pair<Quantity, std::string>, std::shared_ptr<const Callable>> made;
  const auto make = [&] { return std::make_shared<QuantitySymbol>(quantity, targets); };
  return call(made.get({quantity, targets}, make), {}, place)[0];
}

Expr symbol(const PotentialKind& kind, const Kernel& kernel, const Arg& density, const At& at) {
  static Memo<std::tuple<PotentialKind, std::string, Side>, std::shared_ptr<const Callable>> made;
  const auto make = [&] { return std::make_shared<PotentialSymbol>(kind, at); };
  std::vector<Expr> arguments{density.expr};
  if (kernel.wave_number) arguments.push_back(*kernel.wave_number);
  return call(made.get({kind, at.targets, at.side}, make), arguments, density.place)[0];
}

Type potential_type(const PotentialKind& kind, const Type& density, const Type* wave_number) {
  if (density.shape.value_or(Shape{}) != Shape{})
    throw TypeError("", "the density has the shape " + to_string(*density.shape),
                    "take the potential of each entry, and stack() those");
  if (wave_number) check_wave_number(*wave_number);
  Type type(kind.shape());
  if (wave_number || density.dtype)
    type.dtype = wave_number || is_complex(*density.dtype) ? DType::Complex128 : DType::Float64;
  return type;
}

}  // namespace opflow::potentials
