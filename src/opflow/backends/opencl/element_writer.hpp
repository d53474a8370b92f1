// The frame of every generated kernel: sweeps over an element's nodes and faces, outputs and reductions.
// A mapping adds only the matrix products in between.
#pragma once

#include <opflow/backends/opencl/memory_access.hpp>

namespace opflow::opencl {

/// One matrix times one vector, as a term of a product.
struct ProductTerm {
  Id product;
  int matrix;
  Id operand;
};

/// Products that need none of one another, with their terms by where the operands live.
struct Level {
  std::vector<Id> products;
  std::vector<ProductTerm> on_nodes;
  std::vector<ProductTerm> on_faces;
};

/// In the order of computation. Pointwise code may lie between one and the next.
std::vector<Level> product_levels(const kernel::Kernel& kernel);
/// Each once, in order of appearance.
std::vector<Id> operands_of(const std::vector<ProductTerm>& terms);

/// `size` work-items share a block of elements. Member m has the places m, m + size, ...: one each step.
struct Team {
  int size = 1;
  int teams_per_group = 1;
};

class ElementWriter {
 public:
  /// Gets the values at the work-item's place in one step. Steps on faces count through all faces.
  using Visit = std::function<void(const Values&, const Term& step)>;

  ElementWriter(const KernelJob& job, const Layout& layout, const Team& team);

  const KernelJob& job() const { return job_; }
  code::Builder& code() { return code_; }
  MemoryAccess& memory() { return memory_; }
  const Term& member() const { return member_; }
  code::Type real() const { return {job_.precision, layout_.lanes}; }
  const Matrix& matrix(int index) const { return *job_.kernel.graph.matrix(index).entries; }

  int node_steps() const { return divide_up(job_.element.nodes, team_.size); }
  int steps_per_face() const { return divide_up(job_.element.nodes_per_face, team_.size); }
  /// The column of a matrix that belongs to a member in a step, if there is one.
  std::optional<int> column(Extent extent, int step, int member) const;

  /// A private array that will hold a product, by step.
  Term declare_product(Id product, int steps);
  const Term& product(Id id) const { return products_.at(id); }

  // Members beyond the last place repeat it, so that all of them reach barriers with harmless values.
  void sweep_nodes(const std::vector<Id>& roots, int unroll, const Visit& visit);
  void sweep_faces(const std::vector<Id>& roots, int unroll_faces, int unroll_steps, const Visit& visit);

  /// Stores and reduces the outputs. Products hold `steps` steps, starting at `first_step`.
  void write_outputs(const Term& first_step, int steps);
  void write_outputs();
  GeneratedKernel finish();

 private:
  Values at(const Values& outer, const Site& site, const Term& step);
  Term place(const Term& step, int count, int steps);
  void over_faces(const std::vector<Id>& roots, int unroll,
                  const std::function<void(const Values&, const Term&)>& body);
  void write_place(Values values, const Site& site, const Term& wanted, int count, bool may_overrun);
  void finish_reduction(int output);

  const KernelJob& job_;
  Layout layout_;
  Team team_;
  GeneratedKernel generated_;
  code::Builder code_;
  MemoryAccess memory_;
  Values values_;
  Term block_ = 0;
  Term member_ = 0;
  std::map<Id, Term> products_;
  /// By output and component; empty for one that is stored.
  std::vector<std::vector<Term>> totals_;
};

}  // namespace opflow::opencl
