#pragma once

#include <opflow/core/compile/materials.hpp>
#include <opflow/core/compile/resampling.hpp>

namespace opflow {

/// The scalar values that expressions have been lowered to. A complex expression has two tensors of reals, of
/// which one is in view at a time, so that a linear operator is lowered twice and need not know.
class Lowered {
 public:
  enum class Part : std::uint8_t { Real, Imaginary };

  Lowered(Workspace& graph, const Types& types)
      : graph_(graph), types_(types), traces_(graph), materials_(graph, traces_), resample_(graph) {}

  Workspace& graph() const { return graph_; }
  const Type& type(const Expr& e) const { return types_.at(e).type; }
  /// The type that `e` has in memory.
  Type stored(const Expr& e) const { return stored_type(types_.at(e), graph_.precision()); }
  Extent extent(const Expr& e) const;

  Tensor in_view(Part part, const std::function<Tensor()>& action);
  /// A branch that the mesh rules out is not.
  bool is_lowered(const Expr& e) const { return tensors_[0].contains(e); }
  /// The imaginary part of a real value is zero.
  const Tensor& value(const Expr& e);
  /// A complex dtype means that of its parts.
  Tensor as(const Expr& e, DType dtype);
  /// Operand i in the dtype that `e` computes in.
  Tensor operand(const Expr& e, int i) { return as(e.operand(i), *types_.at(e).operand_dtype); }

  Id placed(Id id, Extent points);
  /// `e` as a consumer sees it: all geometry is at its own points, and the values of one boundary
  /// are `elsewhere` on all other faces.
  Tensor settled(const Expr& e, DType dtype, kernel::Word elsewhere = {});
  /// Settled, as an array holds them: both parts of a complex entry are side by side.
  std::vector<Id> components(const Expr& e, DType dtype);
  /// The array that holds `e`.
  Id store(const Expr& e, const std::string& name);

 protected:
  void define(const Expr& e, Part part, Tensor tensor) {
    tensors(part)[e] = {*type(e).shape, std::move(tensor.entries)};
  }
  Part part() const { return part_; }

  /// `e` from its array, which `make` gives the first time.
  Tensor read(const Expr& e, const std::function<Id()>& make);

  Workspace& graph_;
  const Types& types_;
  Traces traces_;
  Materials materials_;
  Resampling resample_;

 private:
  std::unordered_map<Expr, Tensor>& tensors(Part part) { return tensors_[static_cast<int>(part)]; }

  Part part_ = Part::Real;
  std::array<std::unordered_map<Expr, Tensor>, 2> tensors_;
  std::unordered_map<Expr, Id> arrays_;
};

}  // namespace opflow
