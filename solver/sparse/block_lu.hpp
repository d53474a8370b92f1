#pragma once

#include <opflow/core/mesh/chains.hpp>
#include <opflow/solver/sparse/assembly.hpp>
#include <opflow/solver/sparse/device_algebra.hpp>

namespace opflow {

/// Solves the equations of each chain of elements by themselves, for a real system. It factors their blocks
/// on the host, and substitutes on the device, with a work-group for each chain.
class BlockLu : public Preconditioner {
 public:
  /// Whether the factors have the blocks that elimination adds. Without them they are block ILU(0).
  enum class Fill : bool { None, All };

  /// It takes the blocks within `kept` faces of the diagonal.
  BlockLu(const LinearSystem& system, std::vector<Chain> chains, int kept, Fill fill);

  const std::vector<Chain>& chains() const { return chains_; }
  /// Throws a RunError if a block is singular.
  void update(const Fields& given) override;
  Field operator()(const Field& residual) const override;
  /// addend + factor × the solution, which is 0 outside the chains. The addend may be null.
  DeviceVector solve(const DeviceVector& residual, const DeviceVector& addend, double factor) const;

 private:
  struct Factors;

  Factors factor(const BlockMatrix& matrix, const Chain& chain) const;

  LinearSystem system_;
  std::vector<Chain> chains_;
  Fill fill_;
  Stencil stencil_;
  Assembler assemble_;
  PackedLayout layout_;
  DeviceAlgebra algebra_;
  std::unique_ptr<Loaded> substitute_;
  /// By element: its position in its chain, and that of its rows in the work vector. Its solution lies
  /// `half_` further on.
  std::vector<std::int64_t> link_of_, offset_of_;
  std::int64_t half_ = 0;
  DeviceMatrix gather_, scatter_;
  DeviceVector first_steps_, steps_, values_;
};

}  // namespace opflow
