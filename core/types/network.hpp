// An expression graph with numbered nodes and edges both ways, for types to flow along.
#pragma once

#include <opflow/core/expr/op.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow::typing {

struct Node {
  Expr expr;
  /// After its value, a boundary state lists the inputs and fields that it is a state of.
  std::vector<int> operands;
  std::vector<int> users;
  /// Of an input, if the context has one.
  const TypeContext::Argument* argument = nullptr;

  Op op() const { return expr.op(); }
  const Attribute& attribute() const { return expr.attribute(); }
  bool is_time() const { return op() == Op::Input && attribute().name() == "t"; }
};

/// Nodes are numbered in postorder. The results and the context must outlive the network.
class Network {
 public:
  /// Throws a TypeError for a name that refers to nothing, or that is given twice.
  Network(const NamedExprs& results, const TypeContext& context);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](int i) const { return nodes_[i]; }
  int number(const Expr& e) const { return numbers_.at(e); }

  const NamedExprs& results() const { return results_; }
  const TypeContext& context() const { return context_; }

 private:
  void link(int user, int operand);
  void find_argument(Node& input) const;
  void link_states();

  const NamedExprs& results_;
  const TypeContext& context_;
  std::vector<Node> nodes_;
  std::unordered_map<Expr, int> numbers_;
};

/// What the Callable of a Call node makes of the types that `known` gives for its operands.
Type call_type(const Node& call, const std::function<Type(int)>& known, DType precision = DType::Float64);

}  // namespace opflow::typing
