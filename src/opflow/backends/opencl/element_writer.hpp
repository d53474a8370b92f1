// The frame of every generated kernel: sweeps over an element's nodes and faces, outputs and reductions.
// A mapping adds only the matrix products in between.
#pragma once

#include <opflow/backends/opencl/memory_access.hpp>
#include <opflow/backends/opencl/reductions.hpp>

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
int count_products(const std::vector<Level>& levels);
/// Each once, in order of appearance.
std::vector<Id> operands_of(const std::vector<ProductTerm>& terms);
std::vector<int> matrices_of(const std::vector<ProductTerm>& terms);

/// `size` work-items share a block of elements. Member m has the places m, m + size, ...: one each step.
struct Team {
  int size = 1;
  int teams_per_group = 1;
  /// On a GPU a private array stays in registers only if all loops over it are unrolled.
  bool in_registers = false;
  /// How many steps' outputs there are registers for.
  int batch = 1;
  /// Whether member m has all of face m, in place of some nodes of each face.
  bool by_face = false;
};

/// How a sweep's loop runs. It changes no result.
struct Pace {
  int unroll = 1;
  /// Whether each step starts the next one's loads before it computes.
  bool load_ahead = false;
  /// Whether each step starts its slow functions before the rest.
  bool slow_first = false;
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
  /// How far to unroll a loop over the rows of products.
  int unroll_rows(int count) const { return team_.in_registers && !products_.empty() ? count : 1; }
  int steps_per_face() const { return divide_up(job_.element.nodes_per_face, team_.size); }
  int face_steps() const {
    return team_.by_face ? job_.element.nodes_per_face : job_.element.faces * steps_per_face();
  }
  /// The column of a matrix that belongs to a member in a step, if there is one.
  std::optional<int> column(Extent extent, int step, int member) const;

  /// A private array that will hold a product, by step.
  Term declare_product(Id product, int steps);
  /// Declares a level's products as zeros.
  void clear_products(const Level& level, int steps);
  const Term& product(Id id) const { return products_.at(id); }

  // Members beyond the last place repeat it, so that all of them reach barriers with harmless values.
  void sweep_nodes(const std::vector<Id>& roots, const Pace& pace, const Visit& visit);
  void sweep_faces(const std::vector<Id>& roots, const Pace& pace, const Visit& visit);

  /// Stores and reduces the outputs. Products hold `steps` steps, starting at `first_step`.
  void write_outputs(int first_step, int steps);
  void write_outputs();
  GeneratedKernel finish();

 private:
  Values at(const Values& outer, const Site& site, const Term& step);
  Term place(const Term& step, int count, int steps);
  void sweep(const Values& outer, const std::vector<Id>& roots, int steps, const Pace& pace,
             const std::function<Site(const Term&)>& site_of, const Visit& visit);
  void over_faces(const std::vector<Id>& roots, const std::function<void(const Values&, const Term&)>& body);
  void write_place(const Values& values, const Site& site, const std::optional<Term>& counts);
  void write_if(const std::optional<Term>& exists, Values values, const Site& site);
  void write_batches(const Values& element, int first_step, int steps);
  void finish_reduction(int output, GroupReducer& reduce_group);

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
