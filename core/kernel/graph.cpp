#include <opflow/core/kernel/graph.hpp>

#include <algorithm>
#include <bit>
#include <ranges>
#include <unordered_set>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/kernel/neighbour_points.hpp>
#include <opflow/core/kernel/simplify.hpp>

namespace opflow::kernel {
namespace {

std::uint64_t bits(Word word) { return std::bit_cast<std::uint64_t>(word); }

}  // namespace

KindProperties properties(Kind kind) {
  using enum Linearity;
  using enum Locality;
  using enum Effort;
  switch (kind) {
    case Kind::Constant:
    case Kind::Table:
    case Kind::InGroups: return {Nonlinear, SamePoint, Free};
    case Kind::Array: return {Joint, SamePoint, Free};
    case Kind::Part:
    case Kind::Convert: return {InFirst, SamePoint, Free};
    case Kind::Apply: return {Nonlinear, SamePoint, Cheap};
    case Kind::Interior:
    case Kind::Partner:
    case Kind::At: return {InFirst, OtherPoint, Free};
    case Kind::Exterior: return {InFirst, Neighbour, Free};
    case Kind::PointSource:
    case Kind::Product: return {Joint, Element, Slow};
    case Kind::OwnProduct: return {InEach, Element, Slow};
    case Kind::Fold: return {Nonlinear, Element, Slow};
    case Kind::Derivative:
    case Kind::WeakDerivative:
    case Kind::Projection:
    case Kind::LineTerm:
    case Kind::Lift: return {.linearity = Joint, .locality = Element, .effort = Slow, .needs_metric = true};
  }
  return {};
}

Linearity Value::linearity() const {
  if (kind == Kind::Apply || kind == Kind::Fold) return properties(function).linearity;
  return is_real(dtype) ? properties(kind).linearity : Linearity::Nonlinear;
}

bool Value::operator==(const Value& other) const {
  return kind == other.kind && dtype == other.dtype && extent == other.extent && function == other.function &&
         index == other.index && bits(constant) == bits(other.constant) && operands == other.operands &&
         matrices == other.matrices;
}

std::size_t Graph::Hash::operator()(const Value& value) const {
  std::uint64_t hash = 0;
  const auto mix = [&](auto part) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(part)) * 0x9e3779b97f4a7c15;
  };
  mix(value.kind), mix(value.function), mix(value.index), mix(bits(value.constant));
  std::ranges::for_each(value.operands, mix);
  std::ranges::for_each(value.matrices, mix);
  return hash;
}

std::size_t Graph::hash() const {
  std::size_t hash = 0;
  for (const Value& value : values_) hash = std::rotl(hash, 7) + Hash()(value);
  return hash;
}

bool Graph::operator==(const Graph& other) const {
  const auto alike = [](const Array& a, const Array& b) { return a.type == b.type && a.source == b.source; };
  return values_ == other.values_ && std::ranges::equal(arrays_, other.arrays_, alike) &&
         std::ranges::equal(matrices_, other.matrices_, {}, &ElementMatrix::name, &ElementMatrix::name);
}

Id Graph::intern(Value value) {
  if (value.is(Function::Add) || value.is(Function::Multiply)) {
    // Sorting the operands instead would make a kernel's text depend on what else the graph holds.
    Value swapped = value;
    std::ranges::reverse(swapped.operands);
    if (const auto found = ids_.find(swapped); found != ids_.end()) return found->second;
  }
  const auto [entry, added] = ids_.try_emplace(value, size());
  if (added) values_.push_back(std::move(value));
  return entry->second;
}

Id Graph::insert(Value value) {
  if (value.is_pointwise()) {
    value.extent = Extent::Uniform;
    for (const Id operand : value.operands) value.extent = value.extent | values_[operand].extent;
  }
  if (value.is_trace()) value.extent = trace_extent(values_[value.operands[0]].extent);
  if (const auto simpler = simplify(*this, value)) return *simpler;
  return intern(std::move(value));
}

Id Graph::constant(Word word, DType dtype) { return intern({.dtype = dtype, .constant = word}); }

bool Graph::equals(Id id, double number) const {
  const Value& value = values_[id];
  return value.kind == Kind::Constant && to_double(value.constant, value.dtype) == number;
}

bool Graph::chooses_by_face(Id id) const {
  return values_[id].is(Function::Where) && values_[values_[id].operands[0]].extent == Extent::Face;
}

Id Graph::apply(Function f, std::vector<Id> operands) {
  const DType dtype = is_predicate(f) ? DType::Bool : values_[operands.back()].dtype;
  return insert({.kind = Kind::Apply, .dtype = dtype, .function = f, .operands = std::move(operands)});
}

Id Graph::convert(Id value, DType dtype) {
  return insert({.kind = Kind::Convert, .dtype = dtype, .operands = {value}});
}

Id Graph::array(ArrayDefinition definition, std::vector<Id> operands) {
  arrays_.push_back(std::move(definition));
  return intern({.kind = Kind::Array,
                 .dtype = arrays_.back().type.dtype,
                 .extent = arrays_.back().type.extent,
                 .index = static_cast<int>(arrays_.size()) - 1,
                 .operands = std::move(operands)});
}

Id Graph::part(Id array, int component) {
  return intern({.kind = Kind::Part,
                 .dtype = values_[array].dtype,
                 .extent = values_[array].extent,
                 .index = component,
                 .operands = {array}});
}

std::vector<Id> Graph::parts(Id array) {
  std::vector<Id> all(definition(array).type.components);
  for (std::size_t c = 0; c < all.size(); ++c) all[c] = part(array, static_cast<int>(c));
  return all;
}

int Graph::add_matrix(const ElementMatrix& matrix) {
  const auto position = std::ranges::find(matrices_, matrix.name, &ElementMatrix::name) - matrices_.begin();
  if (position == std::ssize(matrices_)) matrices_.push_back(matrix);
  return static_cast<int>(position);
}

const Matrix& Graph::settle_matrix(int index, const ReferenceElement& element) {
  ElementMatrix& matrix = matrices_[index];
  if (!matrix.entries) matrix.entries = matrix.entries_for(element);
  return *matrix.entries;
}

std::vector<Id> Graph::cone(std::span<const Id> roots, const std::function<bool(Id)>& stop) const {
  std::vector<Id> found;
  std::unordered_set<Id> seen;
  const auto reach = [&](Id id) {
    if (seen.insert(id).second) found.push_back(id);
  };
  std::ranges::for_each(roots, reach);
  for (std::size_t next = 0; next < found.size();) {
    const Id id = found[next++];
    if (!stop || !stop(id)) std::ranges::for_each(values_[id].operands, reach);
  }
  std::ranges::sort(found);
  return found;
}

void Graph::walk(Id root, const std::function<bool(Id)>& done,
                 const std::function<std::vector<Id>(Id)>& below, const std::function<void(Id)>& visit) {
  std::vector<std::pair<Id, bool>> stack{{root, false}};
  while (!stack.empty()) {
    const auto [id, entered] = stack.back();
    stack.pop_back();
    if (done(id)) continue;
    if (entered) {
      visit(id);
      continue;
    }
    stack.emplace_back(id, true);
    const std::vector<Id> needed = below(id);
    for (const Id next : std::views::reverse(needed)) stack.emplace_back(next, false);
  }
}

std::vector<Word> Graph::evaluate(std::span<const Id> roots, const PartReader& read,
                                  std::size_t points) const {
  std::vector<Word> words(size() * points);
  for (const Id id : cone(roots)) {
    const Value& value = values_[id];
    if (value.kind == Kind::Array) continue;
    ensure(value.is_pointwise() || value.kind == Kind::Part || value.kind == Kind::Constant,
           "only pointwise values are evaluated");
    const std::span out(&words[id * points], points);
    std::array<const Word*, 3> in{};
    std::ranges::transform(value.operands, in.begin(), [&](Id operand) { return &words[operand * points]; });
    if (value.kind == Kind::Apply)
      compute(value.function, values_[value.operands.back()].dtype, out, in);
    else
      for (std::size_t p = 0; p < points; ++p)
        out[p] = value.kind == Kind::Constant ? value.constant
                 : value.kind == Kind::Convert
                     ? kernel::convert(in[0][p], values_[value.operands[0]].dtype, value.dtype)
                     : read(definition(value.operands[0]).name, value.index, p);
  }
  return words;
}

std::vector<Id> Graph::substitute(std::span<const Id> roots, const std::map<Id, Id>& replacements) {
  std::vector<Id> rebuilt(size(), -1);
  const auto below = [&](Id id) {
    return replacements.contains(id) ? std::vector{replacements.at(id)} : values_[id].operands;
  };
  const auto rebuild = [&](Id id) {
    Value value = values_[id];
    for (Id& operand : value.operands) operand = rebuilt[operand];
    rebuilt[id] = replacements.contains(id) ? rebuilt[replacements.at(id)] : insert(std::move(value));
  };
  std::vector<Id> new_roots;
  for (const Id root : roots) {
    walk(root, [&](Id id) { return rebuilt[id] >= 0; }, below, rebuild);
    new_roots.push_back(rebuilt[root]);
  }
  return new_roots;
}

}  // namespace opflow::kernel
