// The members of ElementWriter in which a team's work-items need one another's values.
#include <algorithm>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {

/// For each value, an array of it by member. The values have one dtype.
std::vector<Term> ElementWriter::share_in_team(const std::vector<Term>& values) {
  const int count = static_cast<int>(values.size()), group = code_.group_size();
  const Term shared = code_.scratch("shared", values[0]->type, count * group);
  const Term own = code_.let("at", shared + team_number_ * team_.size);
  std::vector<Term> arrays;
  code_.barrier();
  for (int i = 0; i < count; ++i) {
    code_.assign(arrays.emplace_back(own + i * group)[member_], values[i]);
  }
  code_.barrier();
  return arrays;
}

void ElementWriter::multiply_own(const Level& level) {
  const kernel::Graph& graph = job_.kernel.graph;
  const int nodes = job_.element.nodes, rows = node_steps();
  const std::vector<Id>&products = level.own_products, operands = level.own_operands(graph);
  const auto add_entries = [&](const Term& row, const Term& node, const std::vector<Term>& factors) {
    const Term point = cursor_in_part(Extent::Node, 0, row).point;
    for (const Id id : products) {
      const std::span<const Id> vectors = std::span(graph[id].operands).subspan(1);
      const Term sum = product(id)[row];
      for (int v = 0, count = static_cast<int>(vectors.size()); v < count; ++v) {
        const Term entry =
            code_.share("m", memory_.read_behind(graph[id].operands[0], node * count + v, point));
        const Term& factor = factors[std::ranges::find(operands, vectors[v]) - operands.begin()];
        code_.assign(sum, code::multiply_add(entry, factor, sum));
      }
    }
  };
  const auto entries_at = [&](const std::vector<Term>& arrays, const Term& i) {
    return mapped(arrays, [&](const Term& array) { return code_.let("x", array[i]); });
  };

  clear_products(products, rows);
  if (team_.size == 1) {
    // A CPU's prefetcher wants the matrix read in the order in which it lies, which is row by row.
    const std::vector<Term> held =
        mapped(operands, [&](Id) { return code_.array("operand", real(), nodes); });
    sweep(Extent::Node, operands, {}, [&](const Values& values, const Cursor& cursor) {
      for (std::size_t i = 0; i < held.size(); ++i) code_.assign(held[i][cursor.step], values[operands[i]]);
    });
    return code_.loop("row", rows, 1, [&](const Term& row) {
      code_.loop("node", nodes, 1, [&](const Term& node) { add_entries(row, node, entries_at(held, node)); });
    });
  }
  sweep(Extent::Node, operands, {}, [&](const Values& values, const Cursor& cursor) {
    const std::vector<Term> shared = share_in_team(mapped(operands, [&](Id id) -> Term {
      if (!cursor.exists) return values[id];
      return code::apply(Function::Where, {*cursor.exists, values[id], code::literal({}, real())});
    }));
    code_.loop("member", team_.size, unroll_rows(4), [&](const Term& from) {
      const std::vector<Term> factors = entries_at(shared, from);
      const Term node =
          code_.let("column", code::apply(Function::Min, {cursor.step * team_.size + from, nodes - 1}));
      code_.loop("row", rows, unroll_rows(rows), [&](const Term& row) { add_entries(row, node, factors); });
    });
  });
}

void ElementWriter::fold(Extent extent, const std::vector<Id>& folds) {
  const kernel::Graph& graph = job_.kernel.graph;
  std::vector<Id> operands;
  for (const Id id : folds) {
    const kernel::Value& value = graph[id];
    operands.push_back(value.operands[0]);
    const Term neutral =
        code::literal(kernel::neutral(value.function, value.dtype), {value.dtype, layout_.lanes});
    folds_.insert_or_assign(id, code_.variable("fold", neutral));
  }
  sweep(extent, operands, {}, [&](const Values& values, const Cursor& cursor) {
    for (const Id id : folds)
      accumulate(graph[id].function, folds_.at(id), values[graph[id].operands[0]], cursor);
  });
  if (team_.size == 1) return;

  // All members combine in one order, and so agree to the bit.
  for (const Id id : folds) {
    const Term &total = folds_.at(id), shared = share_in_team({total})[0];
    code_.assign(total, shared[0]);
    code_.loop("member", team_.size - 1, unroll_rows(3), [&](const Term& from) {
      accumulate(graph[id].function, total, code_.let("v", shared[from + 1]), {});
    });
  }
}

}  // namespace opflow::opencl
