#include <opflow/core/expr/expr.hpp>

#include <bit>
#include <mutex>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {
namespace {

/// What equal expressions share. The handles on a node keep its operands alive.
struct Node {
  Op op;
  std::vector<const void*> operands;
  Attribute attribute;

  bool operator==(const Node& other) const {
    if (op != other.op || operands != other.operands) return false;
    const double* a = std::get_if<double>(&attribute);
    const double* b = std::get_if<double>(&other.attribute);
    if (a && b) return std::bit_cast<std::uint64_t>(*a) == std::bit_cast<std::uint64_t>(*b);
    return attribute == other.attribute;
  }
};

struct NodeHash {
  std::size_t operator()(const Node& node) const {
    std::size_t hash = std::visit([](const auto& value) { return of(value); }, node.attribute);
    const auto mix = [&](std::size_t part) { hash = (std::rotl(hash, 23) ^ part) * 0x9e3779b97f4a7c15; };
    mix(static_cast<std::size_t>(node.op));
    for (const void* operand : node.operands) mix(of(operand));
    return hash;
  }

  template <class T>
  static std::size_t of(const T& value) {
    return std::hash<T>()(value);
  }
  static std::size_t of(double value) { return std::bit_cast<std::uint64_t>(value); }
  static std::size_t of(const Kept& kept) { return of(kept.name); }
  static std::size_t of(const Called& called) { return of(called.callable); }
  static std::size_t of(const Type& type) { return of(type.dtype); }
};

/// The nodes in use, each with the number of handles on it.
class InternTable {
 public:
  using Entry = std::pair<const Node, std::size_t>;

  /// Never destroyed, because static expressions may outlive any other static object.
  static InternTable& instance() {
    static auto* const table = new InternTable;
    return *table;
  }

  Entry& acquire(Node node) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = *nodes_.try_emplace(std::move(node), 0).first;
    ++entry.second;
    return entry;
  }

  void release(Entry& entry) {
    Nodes::node_type unused;  // Dies after the lock is released: a host function may own expressions.
    const std::scoped_lock lock(mutex_);
    if (--entry.second == 0) unused = nodes_.extract(entry.first);
  }

 private:
  using Nodes = std::unordered_map<Node, std::size_t, NodeHash>;
  std::mutex mutex_;
  Nodes nodes_;
};

std::vector<const void*> identities(const std::vector<Expr>& operands) {
  std::vector<const void*> result;
  result.reserve(operands.size());
  for (const Expr& operand : operands) result.push_back(operand.identity());
  return result;
}

/// Destroys handles in a loop. Recursion would overflow the stack on a long sum.
void dispose(std::vector<Expr> handles) {
  thread_local std::vector<Expr>* pending = nullptr;
  if (pending) {
    try {
      for (Expr& handle : handles) pending->push_back(std::move(handle));
    } catch (const std::bad_alloc&) {
      handles.clear();  // By recursion after all.
    }
    return;
  }
  pending = &handles;
  while (!handles.empty()) {
    const Expr last = std::move(handles.back());
    handles.pop_back();
  }
  pending = nullptr;
}

}  // namespace

struct Expr::Handle {
  Handle(Op op, std::vector<Expr> children, Attribute attribute, Place where)
      : place(std::move(where)),
        entry(InternTable::instance().acquire({op, identities(children), std::move(attribute)})),
        operands(std::move(children)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    InternTable::instance().release(entry);
    dispose(std::move(operands));
  }

  Place place;  // First, since nothing may throw once the entry is held.
  InternTable::Entry& entry;
  std::vector<Expr> operands;
};

Expr::Expr(Op op, std::vector<Expr> operands, Attribute attribute, Place place)
    : handle_(
          std::make_shared<const Handle>(op, std::move(operands), std::move(attribute), std::move(place))) {}

Expr Expr::literal(bool value, Place place) { return {Op::Literal, {}, value, std::move(place)}; }
Expr Expr::literal(std::int64_t value, Place place) { return {Op::Literal, {}, value, std::move(place)}; }
Expr Expr::literal(double value, Place place) { return {Op::Literal, {}, value, std::move(place)}; }

Expr Expr::literal(std::uint64_t value, Place place) {
  if (std::in_range<std::int64_t>(value)) return literal(static_cast<std::int64_t>(value), std::move(place));
  return literal(static_cast<double>(value), std::move(place));
}

Expr Expr::operator[](int index) const {
  const Place scoped = current_place();
  return {Op::Index, {*this}, std::int64_t{index}, scoped.empty() ? place() : scoped};
}

Op Expr::op() const { return handle_->entry.first.op; }
std::span<const Expr> Expr::operands() const { return handle_->operands; }
const Attribute& Expr::attribute() const { return handle_->entry.first.attribute; }
const Place& Expr::place() const { return handle_->place; }
const void* Expr::identity() const { return &handle_->entry; }

}  // namespace opflow
