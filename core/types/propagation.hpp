// The loop that carries one part of a type through a graph, in both directions.
#pragma once

#include <algorithm>
#include <queue>

#include <fmt/core.h>

#include <opflow/core/types/messages.hpp>

namespace opflow::typing {

template <class Fact>
using Facts = std::vector<std::optional<Fact>>;

/// A subclass gives the rules. Its backward rule only fills in unknown operands, with what they must be for
/// the graph to be valid; all errors come from its forward rule, so they do not depend on the direction.
/// A node is revisited only when a neighbour has changed, which keeps the work close to linear.
template <class Fact>
class Propagation {
 public:
  Propagation(const Propagation&) = delete;
  Propagation& operator=(const Propagation&) = delete;
  virtual ~Propagation() = default;

  void solve() {
    for (int i = 0; i < network_.size(); ++i) enqueue(i);
    for (; !queue_.empty(); ++visits_) {
      current_ = queue_.front();
      queue_.pop();
      queued_[current_] = false;
      visit(current_);
    }
  }

  const Facts<Fact>& facts() const { return facts_; }
  /// How far solve() has come.
  std::size_t visits() const { return visits_; }

 protected:
  Propagation(const Network& network, std::string_view part)
      : network_(network),
        part_(part),
        facts_(network.size()),
        imposed_by_(network.size(), kNone),
        queued_(network.size()) {}

  /// Calls impose() on operands.
  virtual void backward(int i) = 0;
  /// Checks the node, and gives its fact if the operands decide it.
  virtual std::optional<Fact> forward(int i) = 0;
  /// Whether the node has its fact from an operand, and not from its operation alone.
  virtual bool inherits(const Node& node) const = 0;
  virtual bool alike(const Fact& a, const Fact& b) const { return a == b; }
  /// The fact of an argument that leaves this part open, in a complete context.
  virtual Fact unspecified() const = 0;
  /// What messages say that node `i` is, such as "a scalar".
  virtual std::string wording(int i) const = 0;

  const Network& network() const { return network_; }
  const Node& node(int i) const { return network_[i]; }
  const std::optional<Fact>& fact(int i) const { return facts_[i]; }

  bool all_known(std::span<const int> nodes) const {
    return std::ranges::all_of(nodes, [&](int i) { return facts_[i].has_value(); });
  }

  /// The one node among `nodes` that has no fact, provided that `neutral` holds for all the others.
  template <class Predicate>
  std::optional<int> sole_unknown(std::span<const int> nodes, Predicate neutral) const {
    std::optional<int> found;
    for (const int i : nodes) {
      if (facts_[i] ? !neutral(*facts_[i]) : found && *found != i) return std::nullopt;
      if (!facts_[i]) found = i;
    }
    return found;
  }

  /// The node being visited requires this of node `i`.
  void impose(int i, const Fact& required) {
    if (facts_[i]) return;
    set(i, required);
    imposed_by_[i] = current_;
    enqueue(i);
  }

  void revisit_users(int i) {
    for (const int user : network_[i].users) enqueue(user);
  }

  Mistake mistake(std::string cause, std::string fix, std::initializer_list<int> involved) const {
    Mistake result{std::move(cause), std::move(fix), part_};
    for (const int i : involved) result.sources.push_back(source(i));
    return result;
  }

  /// Rejects the node being visited, and tells where the `involved` nodes have their facts from.
  [[noreturn]] void fail(std::string cause, std::string fix, std::initializer_list<int> involved = {}) const {
    reject_use(network_[current_].expr, mistake(std::move(cause), std::move(fix), involved));
  }

  std::string described(int i) const { return fmt::format("{} ({})", quoted(node(i).expr), wording(i)); }

  [[noreturn]] void mismatch(int a, int b, std::string fix) const {
    fail(cannot_combine(node(current_).expr, described(a), described(b)), std::move(fix), {a, b});
  }

  [[noreturn]] void needs(std::string_view what, std::string_view wanted, int a, std::string fix) const {
    fail(fmt::format("{} needs {}, but {} is {}", what, wanted, quoted(node(a).expr), wording(a)),
         std::move(fix), {a});
  }

  [[noreturn]] void misannotated(const Node& n, std::string_view asserted, std::string_view more = "") const {
    fail(fmt::format("{} is annotated as {}, but is {}", quoted(n.expr), asserted, wording(n.operands[0])),
         fmt::format("an annotation converts nothing; change it or the value{}", more), {n.operands[0]});
  }

 private:
  static constexpr int kNone = -1;

  void enqueue(int i) {
    if (!queued_[i]) queue_.push(i);
    queued_[i] = true;
  }

  void set(int i, Fact value) {
    facts_[i] = std::move(value);
    revisit_users(i);
  }

  void visit(int i) {
    backward(i);
    std::optional<Fact> derived = forward(i);
    // Not left to annotations, because removing one would then change the program.
    if (!derived && network_[i].op() == Op::Input && network_.context().complete) derived = unspecified();
    if (!derived || derived == facts_[i]) return;
    if (!facts_[i] || !alike(*derived, *facts_[i])) imposed_by_[i] = kNone;
    set(i, std::move(*derived));
    backward(i);
  }

  /// The operand that node `i` has its fact from.
  std::optional<int> donor(int i) const {
    const Node& heir = network_[i];
    if (imposed_by_[i] != kNone || !inherits(heir)) return std::nullopt;
    for (const int operand : heir.operands)
      if (facts_[operand] && facts_[i] && alike(*facts_[operand], *facts_[i])) return operand;
    return heir.operands.size() == 1 ? std::optional(heir.operands[0]) : std::nullopt;
  }

  Source source(int subject) const {
    int i = subject;
    while (const std::optional<int> operand = donor(i)) i = *operand;
    const bool imposed = imposed_by_[i] != kNone;
    while (imposed_by_[i] != kNone) i = imposed_by_[i];
    return {network_[subject], network_[i], imposed};
  }

  const Network& network_;
  std::string_view part_;
  Facts<Fact> facts_;
  std::vector<int> imposed_by_;
  std::queue<int> queue_;
  std::vector<bool> queued_;
  int current_ = kNone;
  std::size_t visits_ = 0;
};

}  // namespace opflow::typing
