// The frame of every generated kernel: sweeps over an element's nodes and faces, outputs and reductions.
// A mapping adds only the matrix products in between.
#pragma once

#include <opflow/backends/opencl/levels.hpp>
#include <opflow/backends/opencl/plan.hpp>
#include <opflow/core/kernel/reductions.hpp>

namespace opflow::opencl {

/// The rows of products that a member holds at once: those of `steps` steps, starting from
/// first_step + chunk * steps. On a face grid they are rows of one face. If the team goes by planes, the
/// chunk is the plane.
struct Rows {
  Extent extent = Extent::Node;
  int steps = 0;
  int first_step = 0;
  int chunks = 1;
  Term chunk = 0;
};

class ElementWriter {
 public:
  /// Gets the values at the work-item's point in one step.
  using Visit = std::function<void(const Values&, const Cursor&)>;
  /// A mapping's share: it declares a level's products, and computes some of their rows.
  using Multiply = std::function<void(const Level&, const Rows&)>;
  /// Values that have been computed already, and how to read each at a work-item's point.
  using Held = std::map<Id, std::function<Term(const Cursor&)>>;

  ElementWriter(const KernelJob& job, const Layout& layout, const Plan& plan, Multiply multiply);

  const KernelJob& job() const { return job_; }
  code::Builder& code() { return code_; }
  MemoryAccess& memory() { return memory_; }
  /// Within the group.
  const Term& team_number() const { return team_number_; }
  const Term& member() const { return member_; }
  code::Type real() const { return {job_.precision, layout_.lanes}; }
  const Matrix& matrix(int index) const { return *job_.kernel.graph.matrix(index).entries; }

  int node_steps() const { return divide_up(point_count(rows_, job_.element), team_.size); }
  /// How far to unroll a loop over the rows of products.
  int unroll_rows(int count) const { return plan_.in_registers && !products_.empty() ? count : 1; }
  /// The points and the steps of a sweep. One that serves a face grid's products covers that face alone.
  int points(Extent extent) const { return parts(extent) * points_in_part(extent); }
  int steps(Extent extent) const;
  /// The column of a matrix that belongs to a member in a step, if there is one.
  std::optional<int> column(Extent extent, int step, int member) const;

  /// A private array that will hold a product, by step.
  Term declare_product(Id product, int steps);
  /// Declares products as zeros.
  void clear_products(const std::vector<Id>& products, int steps);
  const Term& product(Id id) const { return products_.at(id); }
  /// Lets all later code read a value, in place of the products that it is made of.
  void hold(Id id, Held::mapped_type read) { held_.insert_or_assign(id, std::move(read)); }

  /// What `roots` need that is the same throughout the element.
  Values invariants(const std::vector<Id>& roots);
  /// That and what is the same throughout a face, with the neighbours behind it.
  Values on_face(const Values& element, const std::vector<Id>& roots, const Term& face);
  Values at(const Values& outer, const Cursor& cursor, Held nearby = {});
  /// Starts the element's own arrays on their way from memory: those that only the outputs need, or the
  /// others.
  void prefetch_inputs(bool for_outputs);
  /// For a CPU, each one of `parts`: the same for this bundle's outputs and the next bundle's other work, and
  /// what that bundle will read of its neighbours. The thread is likely to get it after this one.
  void prefetch_next_inputs(const Term& part, int parts);
  void prefetch_next_neighbours(const Term& part, int parts);

  /// Members beyond the last point repeat it, so that all of them reach barriers with harmless values.
  /// `after_part` gets the number of each face or plane that is done.
  void sweep(Extent extent, const std::vector<Id>& roots, const Pace& pace, const Visit& visit,
             const std::function<void(const Term&)>& after_part = {});
  /// Over the nodes of the first so many faces.
  void sweep_faces(int faces, const std::vector<Id>& roots, const Pace& pace, const Visit& visit);
  void compute(const std::vector<Level>& levels, const Rows& rows);

  /// Stores and reduces the outputs. Products hold `steps` steps, starting at `first_step`.
  void write_outputs(int first_step, int steps);
  void write_outputs();
  GeneratedKernel finish();

 private:
  void read_literals();

  // A part is one face, one plane of a grid, or the whole volume.
  int parts(Extent extent) const {
    return on_faces(extent) ? (face_ ? 1 : job_.element.faces) : planes(extent);
  }
  int planes(Extent extent) const;
  int points_in_part(Extent extent) const;
  Rows chunks_of_part(Extent extent) const;

  Cursor cursor_in_part(Extent extent, const Term& face, const Term& step);
  void loop(const Values& outer, const std::vector<Id>& roots, int steps, Pace pace,
            const std::function<Cursor(const Term&)>& cursor_at, const Visit& visit);
  void sweep_part(const Values& outer, Extent extent, const Term& face, const std::vector<Id>& roots,
                  const Pace& pace, const Visit& visit);
  void over_faces(int faces, const std::vector<Id>& roots,
                  const std::function<void(const Values&, const Term&)>& body);

  // These share values within the team.
  std::vector<Term> share_in_team(const std::vector<Term>& values);
  void multiply_own(const Level& level);
  void fold(Extent extent, const std::vector<Id>& folds);

  void accumulate(Function f, const Term& total, const Term& value, const Cursor& cursor);
  void write_point(const Values& values, const Cursor& cursor);
  void write_if(Values values, const Cursor& cursor);
  void unless_spare(const code::Builder::Body& body);
  void write_batches(const Values& element, int first_step, int steps);
  void finish_reduction(int output, code::GroupReducer& reduce_group);

  const KernelJob& job_;
  Extent rows_ = product_rows(job_.kernel);
  Layout layout_;
  Plan plan_;
  const Team& team_ = plan_.team;
  Multiply multiply_;
  GeneratedKernel generated_;
  code::Builder code_;
  MemoryAccess memory_;
  Values values_;
  Term bundle_ = 0;
  Term team_number_ = 0;
  Term member_ = 0;
  /// False in the last group's spare teams, if groups can have any. They repeat another team's element.
  std::optional<Term> has_bundle_;
  /// The face whose grid is being interpolated to.
  std::optional<Term> face_;
  std::map<Id, Term> products_;
  Held held_;
  std::map<Id, Term> folds_;
  /// By output and component; empty for one that is stored.
  std::vector<std::vector<Term>> totals_;
};

}  // namespace opflow::opencl
