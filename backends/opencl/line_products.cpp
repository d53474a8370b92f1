#include <opflow/backends/opencl/line_products.hpp>

#include <algorithm>

namespace opflow::opencl {

Slots::Slots(const LinePass& pass, std::vector<int> sizes, bool skewed, TeamMemory& memory)
    : numbers_(pass.slots),
      count_(pass.slot_count),
      sizes_(std::move(sizes)),
      nodes_(std::reduce(sizes_.begin(), sizes_.end(), 1, std::multiplies())),
      skewed_(skewed),
      is_shared_(memory.is_shared()),
      start_(memory.take(count_ * nodes_)) {}

Slots::Position Slots::position(int axis, Term line, const Term& i) const {
  Position at;
  for (int k = 0; k < std::ssize(sizes_); ++k) {
    at.push_back(k == axis ? i : line % sizes_[k]);
    if (k != axis) line = line / sizes_[k];
  }
  return at;
}

Term Slots::node(const Position& at) const {
  Term node = 0;
  for (int k = 0, stride = 1; k < std::ssize(sizes_); stride *= sizes_[k++]) node = node + at[k] * stride;
  return node;
}

Term Slots::of(Position at) const {
  for (std::size_t k = 0; skewed_ && k + 1 < at.size(); ++k) at[k] = (at[k] + at.back()) % sizes_[k];
  return is_shared_ ? start_ + node(at) : of_node(node(at));
}

Line::Line(const FactoredKernel& kernel, ElementWriter& writer, Sweep sweep, const Term& line)
    : kernel_(kernel), writer_(writer), sweep_(std::move(sweep)) {
  const Slots& slots = sweep_.slots;
  for (int i = 0; i < kernel.sizes[sweep_.axis]; ++i) {
    const Slots::Position position = slots.position(sweep_.axis, line, i);
    const Term node = slots.node(position), start = starts_.emplace_back(slots.of(position));
    ElementWriter::Held held;
    for (const Id id : sweep_.waiting)
      held[id] = [this, start, offset = slots.offset(id)](const Cursor&) {
        return code_.share("at", start)[offset];
      };
    for (const Id id : partners_) held[id] = [this, id, i](const Cursor&) { return read_partner(id, i); };
    nodes_.push_back(writer.at(sweep_.element, {.point = node, .row = in_team_ ? i : node}, std::move(held)));
  }
  for (int side = 0; side < std::ssize(sweep_.faces); ++side) {
    ElementWriter::Held held;
    for (const Id trace : traces_under(Kind::Interior, graph_, on_faces_))
      held[trace] = [this, side, value = graph_[trace].operands[0]](const Cursor&) {
        Values end = end_node(side);  // A boundary's branch may ask, and what that computes ends with it.
        end.compute({value});
        return end[value];
      };
    const int face = kernel.first_faces[sweep_.axis] + side;
    const Cursor cursor{line + face * writer.job().element.nodes_per_face, face, line};
    ends_.push_back(writer.at(sweep_.faces[side], cursor, std::move(held)));
  }
}

/// Those that are still to be read, and needed away from the boundary too.
std::vector<Id> Line::traces(int side, Kind kind) const {
  std::vector<Id> found = ends_[side].loads(on_faces_);
  std::erase_if(found, [&](Id id) { return graph_[id].kind != kind; });
  return found;
}

void Line::read_neighbours() {
  for (int side = 0; side < std::ssize(ends_); ++side) ends_[side].compute(traces(side, Kind::Exterior));
}

Term Line::read_partner(Id partner, int i) {
  const Matrix& selection = kernel_.factors.at(graph_[partner].matrices[0]).along;
  const Id value = graph_[partner].operands[0];
  std::optional<Term> sum;
  for (int j = 0; j < selection.columns; ++j) {
    if (selection(i, j) == 0) continue;
    nodes_[j].compute({value});
    if (graph_[partner].index == 0) return nodes_[j][value];
    sum = add_multiple(code_, sum, selection(i, j), nodes_[j][value]);
  }
  return sum.value_or(code::literal({}, writer_.real()));
}

void Line::compute_log_means() {
  std::vector<std::pair<Values*, std::vector<Id>>> wanted;
  const Level level = products_under(graph_, sweep_.products);
  for (int j = 0; j < std::ssize(nodes_); ++j) {
    std::vector<Id>& operands = wanted.emplace_back(&nodes_[j], std::vector<Id>()).second;
    for (const auto& [product, matrix, operand] : level.terms.at(Extent::Node))
      for (int i = 0; i < std::ssize(nodes_); ++i)
        if (kernel_.factors.at(matrix).along(i, j) != 0) operands.push_back(operand);
  }
  Values::compute_log_means(wanted);
}

void Line::read_end(int side) {
  for (const Id trace : traces(side, Kind::Interior)) end_node(side).compute({graph_[trace].operands[0]});
}

void Line::multiply(const std::vector<Id>& products) {
  const Level level = products_under(graph_, products);
  std::map<Id, std::vector<std::optional<Term>>> sums;
  for (const Id product : products) sums[product].resize(nodes_.size());
  const auto add_column = [&](Extent extent, int column, Values& values) {
    for (const auto& [product, matrix, operand] : level.terms.at(extent)) {
      const Matrix& a = kernel_.factors.at(matrix).along;
      for (int i = 0; i < a.rows; ++i) {
        if (a(i, column) == 0) continue;
        values.compute({operand});
        sums[product][i] = add_multiple(code_, sums[product][i], a(i, column), values[operand]);
      }
    }
  };
  for (int j = 0, last = static_cast<int>(nodes_.size()) - 1; j <= last; ++j) {
    if (level.terms.contains(Extent::Node)) add_column(Extent::Node, j, nodes_[j]);
    if (!level.terms.contains(Extent::FaceNode) || (j > 0 && j < last)) continue;
    add_column(Extent::FaceNode, j / last, ends_[j / last]);
  }
  for (const auto& [product, rows] : sums)
    for (std::size_t i = 0; i < rows.size(); ++i)
      nodes_[i].define(product, rows[i].value_or(code::literal({}, writer_.real())));
}

void Line::store(std::vector<Id> results) {
  const Slots& slots = sweep_.slots;
  const bool stay = in_team_ && sweep_.axis == kernel_.last_axis();
  if (!stay) std::erase_if(results, [&](Id id) { return std::ranges::count(sweep_.waiting, id) > 0; });
  // Whatever a result replaces in its slot has to be read first.
  std::vector<Id> needed = results;
  std::ranges::copy_if(sweep_.waiting, std::back_inserter(needed), [&](Id earlier) {
    return !stay && std::ranges::any_of(results, [&](Id id) { return slots.replaces(id, earlier); });
  });
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    nodes_[i].compute(needed);
    for (const Id id : results)
      code_.assign(stay ? writer_.product(id)[i] : code_.share("at", starts_[i])[slots.offset(id)],
                   nodes_[i][id]);
  }
}

/// The faces come first, and then one result after another, so that few sums are alive at once.
void Line::compute(const Plan& plan) {
  if (!partners_.empty()) compute_log_means();
  for (int side = 0; plan.on_faces.slow_first && side < std::ssize(ends_); ++side) {
    read_end(side);
    ends_[side].compute_slow(on_faces_);
  }
  for (int side = 0; side < std::ssize(ends_); ++side) {
    read_end(side);
    ends_[side].compute(on_faces_);
  }
  std::set<Id> left(sweep_.products.begin(), sweep_.products.end());
  for (const Id result : sweep_.results) {
    std::vector<Id> products = products_under(graph_, {result}).products;
    std::erase_if(products, [&](Id id) { return left.erase(id) == 0; });
    multiply(products);
    store({result});
  }
}

}  // namespace opflow::opencl
