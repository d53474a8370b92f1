// On a quadrilateral or a hexahedron, a line of nodes, its derivative and the faces at its two ends stay in
// registers. A team has a member for each line, and sweeps along each axis in turn; between sweeps, values
// wait in slots. The last sweep leaves each member with the nodes that it stores. On a CPU, one work-item
// takes all lines, of one element in each vector lane. A prism has lines along its last axis only.
#include <algorithm>

#include <opflow/backends/opencl/layers.hpp>
#include <opflow/backends/opencl/line_products.hpp>
#include <opflow/backends/opencl/mapping.hpp>
#include <opflow/backends/opencl/partners.hpp>
#include <opflow/backends/opencl/planes.hpp>

namespace opflow::opencl {
namespace {

class LinesWriter {
 public:
  LinesWriter(const FactoredKernel& kernel, const KernelJob& job, const Layout& layout, const Plan& plan)
      : kernel_(kernel),
        plan_(plan),
        writer_(job, layout, plan, std::bind_front(&LinesWriter::multiply, this)),
        passes_(schedule_lines(kernel, job, levels_, plan.staging)) {}

  GeneratedKernel write() {
    if (plan_.prefetches && in_team()) writer_.prefetch_inputs(false);
    for (level_ = 0; level_ < levels_.size(); ++level_) writer_.compute({levels_[level_]}, {});
    writer_.write_outputs();
    GeneratedKernel generated = writer_.finish();
    generated.procedure.register_limit = plan_.registers;
    return generated;
  }

 private:
  bool in_team() const { return plan_.team.size > 1; }

  void multiply(const Level& level, const Rows& rows) {
    if (degree_of(rows.extent)) return planes_.to_grid(level, rows);
    std::vector<Id> others = level.products;
    std::erase_if(others, [&](Id id) { return kernel_.axis_of(id).has_value(); });
    writer_.clear_products(others, writer_.node_steps());
    for (const auto& [extent, terms] : products_under(graph_, others).terms)
      degree_of(extent) ? planes_.from_grid(extent, terms)
                        : multiply_layers(kernel_, writer_, memory_, plan_, extent, terms);
    for (const LinePass& pass : passes_[level_]) run(pass);
  }

  /// What all sweeps of a pass share.
  struct Scope {
    const LinePass& pass;
    const Slots& slots;
    Values element;
  };

  Line::Sweep begin_sweep(const Scope& scope, std::size_t number) {
    Line::Sweep sweep{scope.pass.sweeps[number], scope.slots, scope.pass.staged, scope.element};
    if (number > 0)
      std::ranges::copy(scope.pass.sweeps[number - 1].results, std::back_inserter(sweep.waiting));
    const std::vector<Id> on_faces = operands_on(Extent::FaceNode, graph_, sweep.products);
    for (int side = 0; side < 2 && !on_faces.empty(); ++side)
      sweep.faces.push_back(writer_.on_face(scope.element, on_faces, kernel_.first_faces[sweep.axis] + side));
    return sweep;
  }

  void stage(const Scope& scope) {
    const Slots& slots = scope.slots;
    const auto store = [&](const Values& values, const Cursor& cursor) {
      const Term at =
          code_.let("at", in_team() ? slots.of(slots.position(last_axis_, writer_.member(), cursor.step))
                                    : slots.of_node(cursor.point));
      for (const Id id : scope.pass.staged) code_.assign(at[slots.offset(id)], values[id]);
    };
    writer_.sweep(Extent::Node, scope.pass.staged, plan_.on_nodes, store);
  }

  void run_in_team(const Scope& scope) {
    const std::size_t sweeps = scope.pass.sweeps.size();
    if (sweeps > 1 && std::exchange(has_used_slots_, true)) memory_.barrier();
    stage(scope);
    for (std::size_t number = 0; number < sweeps; ++number) {
      Line line(kernel_, writer_, begin_sweep(scope, number), writer_.member());
      if (plan_.neighbours_ahead) line.read_neighbours();
      if (number > 0 || !scope.pass.staged.empty()) memory_.barrier();
      // Any sooner, and the cache would drop these lines before they are used.
      if (plan_.prefetches && level_ + 1 == levels_.size() && number == sweeps / 2)
        writer_.prefetch_inputs(true);
      line.compute(plan_);
    }
  }

  void run_alone(const Scope& scope) {
    const int lines = kernel_.lines();
    stage(scope);
    for (std::size_t number = 0; number < scope.pass.sweeps.size(); ++number)
      code_.block([&] {
        const Line::Sweep sweep = begin_sweep(scope, number);
        code_.loop("line", lines, 1, [&](const Term& line) {
          // A little with each line, so that memory works while the core computes.
          if (const int parts = (last_axis_ + 1) * lines;
              plan_.prefetches && !sweep.faces.empty() && level_ + 1 == levels_.size()) {
            writer_.prefetch_next_inputs(line + sweep.axis * lines, parts);
            writer_.prefetch_next_neighbours(line + sweep.axis * lines, parts);
          }
          Line(kernel_, writer_, sweep, line).compute(plan_);
        });
      });
  }

  void run(const LinePass& pass) {
    std::vector<Id> roots = pass.staged;
    for (const LineSweep& sweep : pass.sweeps) {
      const std::vector<Id> on_faces = operands_on(Extent::FaceNode, graph_, sweep.products);
      const std::vector<Id> on_nodes =
          one_sided_under(graph_, operands_on(Extent::Node, graph_, sweep.products));
      for (const auto& more : {on_nodes, on_faces, sweep.results})
        roots.insert(roots.end(), more.begin(), more.end());
      for (const Id trace : traces_under(Kind::Interior, graph_, on_faces))
        roots.push_back(graph_[trace].operands[0]);
    }
    const std::vector<Id>& results = pass.sweeps.back().results;
    const Slots slots(pass, kernel_.sizes, plan_.skewed, memory_);
    for (const Id id : results)
      if (in_team()) writer_.declare_product(id, writer_.node_steps());
    code_.block([&] {
      const Scope scope{pass, slots, writer_.invariants(roots)};
      in_team() ? run_in_team(scope) : run_alone(scope);
    });
    for (const Id id : results)
      writer_.hold(id, [this, slots, id](const Cursor& cursor) {
        return in_team() ? writer_.product(id)[cursor.row] : slots.of_node(cursor.row)[slots.offset(id)];
      });
  }

  const FactoredKernel& kernel_;
  const kernel::Graph& graph_ = kernel_.kernel.graph;
  Plan plan_;
  ElementWriter writer_;
  code::Builder& code_ = writer_.code();
  int last_axis_ = kernel_.last_axis();
  std::vector<Level> levels_ = product_levels(kernel_.kernel);
  std::vector<std::vector<LinePass>> passes_;
  TeamMemory memory_{writer_, plan_};
  Planes planes_{kernel_, writer_, memory_, plan_.team};
  std::size_t level_ = 0;
  bool has_used_slots_ = uses_grids(kernel_.kernel);
};

}  // namespace

GeneratedKernel write_lines(const FactoredKernel& kernel, const KernelJob& job, const Layout& layout,
                            const Plan& plan) {
  return LinesWriter(kernel, job, layout, plan).write();
}

}  // namespace opflow::opencl
