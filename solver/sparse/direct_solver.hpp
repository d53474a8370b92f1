#pragma once

#include <opflow/solver/sparse/assembly.hpp>
#include <opflow/solver/sparse/sparse_lu.hpp>

namespace opflow {

/// The exact inverse of a system's local part. Rank 0 holds its factors, on the host.
class DirectSolver : public Preconditioner {
 public:
  /// What the factors take. Both are infinite if that is far beyond any computer.
  struct Cost {
    double flops = HUGE_VAL;
    double bytes = HUGE_VAL;
    bool fits = false;
  };

  /// It only plans the elimination, and builds no kernel.
  explicit DirectSolver(const LinearSystem& system);

  const Cost& cost() const { return cost_; }
  void update(const Fields& given) override;
  Field operator()(const Field& residual) const override;

 private:
  void plan(const std::vector<std::vector<std::int64_t>>& blocks_by_rank);

  LinearSystem system_;
  Stencil stencil_;
  Cost cost_;
  /// Of the elements.
  std::vector<std::int32_t> order_;
  std::optional<Assembler> assemble_;
  std::unique_ptr<SparseLu> factors_;
};

}  // namespace opflow
