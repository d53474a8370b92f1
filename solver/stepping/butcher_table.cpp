#include <opflow/solver/stepping/butcher_table.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow {
namespace {

using Row = std::vector<double>;

constexpr std::size_t kMostStages = 64;
constexpr int kHighestCheckedOrder = 10;

/// Coefficients are often typed with no more than ten digits.
bool agree(double a, double b) { return std::abs(a - b) <= 1e-8; }

double total(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }
/// `b` may be the longer.
double product(const Row& a, const Row& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

Row times_a(const ButcherTable& table, const Row& column) {
  return mapped(table.a, [&](const Row& row) { return product(row, column); });
}

/// Butcher's theory has one condition for each rooted tree: weights . stages = 1 / density.
struct Tree {
  Row stages;
  double density;
};

/// The trees of the next size: each is a smaller one with another grafted on its root.
std::vector<Tree> grow(const ButcherTable& table, const std::vector<std::vector<Tree>>& smaller) {
  const std::size_t size = smaller.size() + 1;
  std::vector<Tree> grown;
  for (std::size_t rest = 1; rest < size; ++rest)
    for (const Tree& branch : smaller[size - rest - 1]) {
      const Row grafted = times_a(table, branch.stages);
      for (Tree tree : smaller[rest - 1]) {
        std::ranges::transform(tree.stages, grafted, tree.stages.begin(), std::multiplies());
        tree.density *= branch.density * static_cast<double>(size) / static_cast<double>(rest);
        grown.push_back(std::move(tree));
      }
    }
  return grown;
}

int order_of(const ButcherTable& table, const Row& weights) {
  const auto holds = [&](const Tree& tree) { return agree(product(weights, tree.stages), 1 / tree.density); };
  std::vector<std::vector<Tree>> trees{{{Row(weights.size(), 1), 1}}};
  while (std::ssize(trees) <= kHighestCheckedOrder && std::ranges::all_of(trees.back(), holds))
    trees.push_back(grow(table, trees));
  return static_cast<int>(trees.size()) - 1;
}

/// The factor by which a step of dq/dt = z q multiplies the size of q.
double growth(const ButcherTable& table, std::complex<double> z) {
  std::vector<std::complex<double>> stages;
  stages.reserve(table.a.size());
  const auto step = [&](const Row& weights) {
    return 1.0 +
           z * std::inner_product(weights.begin(), weights.end(), stages.begin(), std::complex<double>());
  };
  for (const Row& row : table.a) stages.push_back(step(row));
  return std::abs(step(table.b));
}

/// Rounded down to hundredths. A consistent method's growth is a polynomial, so this ends.
double reach_of(const ButcherTable& table) {
  int hundredths = 1;
  while (growth(table, -(hundredths + 1) / 100.0) <= 1 + 1e-12) ++hundredths;
  return hundredths / 100.0;
}

void require(bool holds, const std::string& cause, std::string_view fix) {
  if (!holds) throw InputError(current_place(), "in the Butcher table, " + cause, fix);
}

void check_length(const Row& row, std::string_view name, std::size_t stages) {
  require(row.size() == stages, fmt::format("{} has {} entries, but b has {}", name, row.size(), stages),
          "give one for each stage");
}

void check_weights(const Row& row, std::string_view name, std::size_t stages) {
  check_length(row, name, stages);
  require(agree(total(row), 1), fmt::format("the weights {} add up to {}, not to 1", name, total(row)),
          "check them, and give at least ten digits");
}

void check_row_of_a(const Row& row, std::size_t i, std::size_t stages) {
  require(row.size() >= i && row.size() <= stages,
          fmt::format("the row of stage {} has {} entries", i + 1, row.size()),
          fmt::format("give {}, one for each earlier stage", i));
  require(std::isfinite(total(row)), fmt::format("the row of stage {} is not finite", i + 1), "check it");
  require(std::all_of(row.begin() + i, row.end(), [](double entry) { return entry == 0; }),
          fmt::format("stage {} depends on itself or a later one", i + 1),
          "give an explicit method, with zeros from the diagonal on");
}

}  // namespace

ButcherTable checked(ButcherTable table) {
  const std::size_t stages = table.b.size();
  require(stages >= 1 && stages <= kMostStages, fmt::format("b has {} entries", stages),
          fmt::format("give a weight for each of 1 to {} stages", kMostStages));
  require(table.a.size() == stages || table.a.size() + 1 == stages,
          fmt::format("a has {} rows, but b has {} entries", table.a.size(), stages),
          "give a row for each stage");
  check_weights(table.b, "b", stages);
  if (!table.embedded.empty()) check_weights(table.embedded, "embedded", stages);
  if (!table.c.empty()) check_length(table.c, "c", stages);

  if (table.a.size() < stages) table.a.emplace(table.a.begin());
  for (std::size_t i = 0; i < stages; ++i) {
    check_row_of_a(table.a[i], i, stages);
    table.a[i].resize(i);
    if (table.c.size() == i) table.c.push_back(total(table.a[i]));
    require(agree(table.c[i], total(table.a[i])),
            fmt::format("the row of stage {} adds up to {}, but its c is {}", i + 1, total(table.a[i]),
                        table.c[i]),
            "check both, or leave c out");
  }
  require(table.embedded.empty() || order_of(table, table.embedded) != order_of(table, table.b),
          "b and embedded have the same order, so their difference tells nothing of the error",
          "give the weights of the other method of the pair, not their difference from b");
  return table;
}

bool ends_with_next_rate(const ButcherTable& table) {
  return table.b.back() == 0 &&
         std::ranges::equal(table.a.back(), std::span(table.b).first(table.b.size() - 1));
}

Method::Impl describe(const std::string& name, const ButcherTable& table) {
  Method::Impl method{.name = name,
                      .order = order_of(table, table.b),
                      .stages = static_cast<int>(table.b.size()) - (ends_with_next_rate(table) ? 1 : 0),
                      .reach = reach_of(table),
                      .growth = [table](std::complex<double> z) { return growth(table, z); }};
  if (!table.embedded.empty())
    method.error_order = std::min(method.order, order_of(table, table.embedded)) + 1;
  std::vector<Row> rows = table.a;
  rows.insert(rows.end(), {table.b, table.embedded});
  for (const Row& row : rows)
    for (const double entry : row) method.details += fmt::format("{} ", entry);
  return method;
}

}  // namespace opflow
