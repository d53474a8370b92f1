// The products along one line of nodes, with the faces at its two ends.
#pragma once

#include <opflow/backends/opencl/partners.hpp>
#include <opflow/backends/opencl/team_memory.hpp>

namespace opflow::opencl {

/// Where one pass keeps values between its sweeps. A team has them slot by slot, and a lone work-item node by
/// node.
class Slots {
 public:
  /// A node's place along each axis.
  using Position = std::vector<Term>;

  Slots(const LinePass& pass, std::vector<int> sizes, bool skewed, TeamMemory& memory);

  /// Of node i on a line along an axis. Lines are counted as the nodes of the faces at their ends are.
  Position position(int axis, Term line, const Term& i) const;
  Term node(const Position& at) const;

  /// The start of a node's slots.
  Term of(Position at) const;
  /// The same, for a lone work-item.
  Term of_node(const Term& node) const { return start_ + node * count_; }
  int offset(Id value) const { return numbers_.at(value) * (is_shared_ ? nodes_ : 1); }
  bool replaces(Id value, Id earlier) const {
    return value != earlier && numbers_.contains(value) && numbers_.at(value) == numbers_.at(earlier);
  }

 private:
  std::map<Id, int> numbers_;
  int count_;
  std::vector<int> sizes_;
  int nodes_;
  bool skewed_, is_shared_;
  Term start_;
};

class Line {
 public:
  /// What all lines of one sweep have in common.
  struct Sweep : LineSweep {
    const Slots& slots;
    /// The values in slots.
    std::vector<Id> waiting;
    /// What is the same throughout the element, and throughout each face at the ends, if those are needed.
    const Values& element;
    std::vector<Values> faces;
  };

  Line(const FactoredKernel& kernel, ElementWriter& writer, Sweep sweep, const Term& line);
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() = default;

  void read_neighbours();
  /// Results go to their slots. A team's last ones go to the writer's products instead.
  void compute(const Plan& plan);

 private:
  Values& end_node(int side) { return side == 0 ? nodes_.front() : nodes_.back(); }
  std::vector<Id> traces(int side, Kind kind) const;
  Term read_partner(Id partner, int i);
  void compute_log_means();
  void read_end(int side);
  void multiply(const std::vector<Id>& products);
  void store(std::vector<Id> results);

  const FactoredKernel& kernel_;
  ElementWriter& writer_;
  Sweep sweep_;
  code::Builder& code_ = writer_.code();
  const kernel::Graph& graph_ = kernel_.kernel.graph;
  bool in_team_ = writer_.node_steps() < writer_.job().element.nodes;
  std::vector<Id> on_faces_ = operands_on(Extent::FaceNode, graph_, sweep_.products);
  std::vector<Id> partners_ = partners_under(graph_, operands_on(Extent::Node, graph_, sweep_.products));
  std::vector<Values> nodes_, ends_;
  /// Of each node's slots.
  std::vector<Term> starts_;
};

}  // namespace opflow::opencl
