// Work that the compiler does not look into, and runs on the device as an instruction of its own.
#pragma once

#include <set>

#include <opflow/core/expr/expr.hpp>

namespace opflow {

struct CallSite;
class PreparedCall;

/// A pure function of whole arrays. If its arguments depend only on the mesh, it is computed once.
class Callable {
 public:
  enum class Kind : std::uint8_t { Kernel, Reduction, Scan, LayerPotential };

  Callable(std::string name, Kind kind, std::vector<std::string> results, int priority = 0)
      : name(std::move(name)), kind(kind), results(std::move(results)), priority(priority) {}
  virtual ~Callable() = default;

  /// Inference asks for the dtype, the domain and the shape in turn, so any part of an argument's type may be
  /// unknown. It leaves open what follows from those, and may throw a TypeError, which is given a place.
  virtual Type result_type(int result, std::span<const Type> arguments, DType precision) const = 0;
  /// For complete types, on one device. scheduler/call.hpp has both classes.
  virtual std::unique_ptr<PreparedCall> prepare(const CallSite& site) const = 0;
  /// On several ranks, each has its own elements of the mesh. Results apart from the mesh then need this:
  /// what makes them from all ranks' results, taking each as values on points, one for each rank. Null if
  /// nothing does.
  virtual std::shared_ptr<const Callable> across_ranks() const { return nullptr; }
  /// What makes the results' first-order changes from the arguments, followed by a change of each. Null if
  /// nothing does. Changes in the linear arguments alone need none.
  virtual std::shared_ptr<const Callable> tangent() const { return nullptr; }
  /// What makes the gradient by one argument from the arguments, followed by a weight for each result. Null
  /// if nothing does.
  virtual std::shared_ptr<const Callable> adjoint(std::size_t /*argument*/) const { return nullptr; }

  /// A result on the volume as a formula of the arguments, if it is one for these complete types.
  virtual std::optional<Expr> formula(int /*result*/, std::span<const Expr> /*arguments*/,
                                      std::span<const Type> /*types*/) const {
    return {};
  }

  std::string name;
  Kind kind;
  /// Their names.
  std::vector<std::string> results;
  int priority;
  /// Those that the results are linear in, together, while the others are constant. Empty if none is known.
  std::set<std::size_t> linear_arguments;
};

/// An expression for each result. They are one instruction.
std::vector<Expr> call(const std::shared_ptr<const Callable>& callable, const std::vector<Expr>& arguments,
                       const Place& place);

}  // namespace opflow
