#include <opflow/arrays/loop/point_count.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opflow::loop {
namespace {

/// Each of the groups has all indices that share a constraint.
std::vector<Names> linked_groups(const Set& points, const Names& indices) {
  std::vector<Names> groups;
  for (const std::string& index : indices) {
    Names joined{index};
    const auto is_linked = [&](const std::string& other) {
      return !(points.ignoring(index) & points.ignoring(other)).within(points);
    };
    std::erase_if(groups, [&](const Names& group) {
      if (std::ranges::none_of(group, is_linked)) return false;
      joined.insert(joined.begin(), group.begin(), group.end());
      return true;
    });
    groups.push_back(joined);
  }
  return groups;
}

std::optional<Pieces> sum_over(const Set& points, const Polynomial& weight, const Names& indices,
                               const Names& parameters) {
  if (points.empty()) return Pieces{};
  if (indices.empty()) return Pieces{{points, weight}};
  const std::string& index = indices.back();
  const Affine value = Affine::named(index);
  const Names outer(indices.begin(), indices.end() - 1);
  const Names known = joined(parameters, outer);
  Pieces all;
  for (const Set& part : points.parts()) {
    const Affine first = part.lowest(value, known), last = part.highest(value, known);
    if (!Set::between(first, value, last).within(part)) return std::nullopt;
    for (const auto& [from_where, from] : first.pieces())
      for (const auto& [to_where, to] : last.pieces()) {
        const auto inner = weight.sum(index, Polynomial(from.expr({})), Polynomial(to.expr({})));
        const auto pieces = inner ? sum_over(from_where & to_where, *inner, outer, parameters) : std::nullopt;
        if (!pieces) return std::nullopt;
        all.insert(all.end(), pieces->begin(), pieces->end());
      }
  }
  return all;
}

}  // namespace

PointCount::PointCount(Set points, const Names& parameters) {
  Names indices = points.names();
  std::erase_if(indices, [&](const std::string& name) { return has(parameters, name); });
  // One that follows from the others, as an entry's tile does, changes nothing.
  for (const std::string& index : Names(indices)) {
    const Set other = points.renamed(index, "?other");
    if (!(points & other & (Affine::named(index) < Affine::named("?other"))).empty()) continue;
    points = points.without({index});
    std::erase(indices, index);
  }
  Set product;
  for (const Names& group : linked_groups(points, indices)) {
    Set own = points;
    for (const std::string& other : indices)
      if (!has(group, other)) own = own.ignoring(other);
    product = product & own;
    factors_.push_back({own, group});
  }
  const auto is_finite = [](const Factor& factor) { return factor.points.bounds(factor.indices); };
  if (factors_.empty() || !product.within(points) || !std::ranges::all_of(factors_, is_finite))
    factors_ = {{points, indices}};
  for (auto& [own, order, pieces] : factors_)
    for (std::size_t turn = 0; turn <= order.size() && !pieces; ++turn) {
      pieces = sum_over(own, 1.0, order, parameters);
      if (!pieces) std::rotate(order.begin(), order.begin() + 1, order.end());
    }
}

double PointCount::at(const LoopParameters& values) const {
  const Set here = Set::of(values);
  double product = 1;
  for (const auto& [points, indices, pieces] : factors_) {
    double count = pieces ? 0 : (points & here).count(indices);
    for (const auto& [where, polynomial] : pieces.value_or(Pieces{}))
      if (!(where & here).empty()) count += polynomial.at(values);
    product *= count;
  }
  return product;
}

std::optional<Polynomial> PointCount::polynomial() const {
  Polynomial product = 1.0;
  for (const Factor& factor : factors_) {
    if (!factor.pieces || factor.pieces->size() > 1) return std::nullopt;
    product = product * (factor.pieces->empty() ? Polynomial() : factor.pieces->front().second);
  }
  return product;
}

std::string PointCount::text() const {
  Names texts;
  for (const auto& [points, indices, pieces] : factors_) {
    Names parts;
    for (const auto& [where, polynomial] : pieces.value_or(Pieces{}))
      parts.push_back(pieces->size() == 1
                          ? polynomial.text()
                          : fmt::format("where({}, {}, 0)", text_of(where.expr()), polynomial.text()));
    texts.push_back(
        pieces ? fmt::format("({})", parts.empty() ? "0" : fmt::format("{}", fmt::join(parts, " + ")))
               : fmt::format("count([{}]: {})", fmt::join(indices, ", "), text_of(points.expr())));
  }
  return fmt::format("{}", fmt::join(texts, " * "));
}

}  // namespace opflow::loop
