// A work-item owns a bundle of elements, one in each vector lane, and needs no barrier. It computes all
// operands into private arrays, and multiplies them in tiles that fill the vector registers.
#include <algorithm>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/lane_products.hpp>
#include <opflow/backends/opencl/mapping.hpp>
#include <opflow/backends/opencl/own_side.hpp>
#include <opflow/backends/opencl/row_tiles.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {
namespace {

/// A tiling as the kernel reads it.
struct Tables {
  /// [tile][row in the tile]
  Term rows;
  /// [tile][matrix]: where its columns begin in the next two, and so where those before it end.
  Term starts;
  Term columns;
  /// [column][row in the tile]
  Term entries;
};

class LanesWriter {
 public:
  LanesWriter(const KernelJob& job, const Layout& layout, const Plan& plan)
      : writer_(job, layout, plan, std::bind_front(&LanesWriter::multiply_level, this)),
        code_(writer_.code()),
        graph_(job.kernel.graph),
        plan_(plan) {}

  GeneratedKernel write() {
    writer_.compute(product_levels(writer_.job().kernel), {Extent::Node, writer_.node_steps()});
    writer_.write_outputs();
    return writer_.finish();
  }

 private:
  /// Private arrays, by value and extent.
  using Operands = std::map<std::pair<Id, Extent>, Term>;

  void multiply_level(Level level, const Rows& rows) {
    std::map<Extent, std::vector<Id>, std::greater<>> wanted;
    for (const auto& [extent, terms] : level.terms) wanted[extent] = operands_of(terms);
    const std::vector<Id> reused = reused_node_values(graph_, level.operands_on(Extent::FaceNode));
    for (const Id id : reused)
      if (std::ranges::count(wanted[Extent::Node], id) == 0) wanted[Extent::Node].push_back(id);
    Operands operands;
    for (const auto& [extent, roots] : wanted) {
      gather(roots, extent, operands);
      if (extent == Extent::Node)
        for (const Id id : reused) writer_.memory().hold_on_nodes(id, operands.at({id, extent}));
    }

    for (const Id id : take_scatters(graph_, level)) scatter(id, operands);
    const LaneProducts arranged = arrange_products(graph_, level, writer_.job().element);
    for (const auto& [extent, basis] : arranged.columns)
      mix(mapped(level.operands_on(extent), [&](Id id) { return operands.at({id, extent}); }), *basis);
    const auto longest = std::ranges::max_element(arranged.batches, {}, [](const auto& batch) {
      return batch.matrices.size() * batch.products.size();
    });
    const bool has_faces =
        std::ranges::any_of(wanted, [](const auto& entry) { return on_faces(entry.first); });
    for (const LaneProducts::Batch& batch : arranged.batches) {
      multiply(batch, operands, rows.extent == Extent::Node && has_faces && &batch == &*longest);
      if (batch.rows) mix(mapped(batch.products, [&](Id id) { return writer_.product(id); }), *batch.rows);
    }
  }

  void scatter(Id product, const Operands& operands) {
    const int nodes = writer_.job().element.nodes;
    const std::vector<int> targets = *scatter_targets(graph_.matrix(graph_[product].matrices[0]));
    const Term &values = operands.at({graph_[product].operands[0], Extent::FaceNode}),
               sums = writer_.declare_product(product, nodes);
    for (int node = 0; node < nodes; ++node) {
      std::optional<Term> sum;
      for (int point = 0; point < std::ssize(targets); ++point)
        if (targets[point] == node)
          sum = sum ? code::apply(Function::Add, {*sum, values[point]}) : values[point];
      code_.assign(sums[node], sum.value_or(code::literal({}, writer_.real())));
    }
  }

  /// Butterflies, in place.
  void mix(const std::vector<Term>& arrays, const ParityBasis& basis) {
    std::map<int, std::vector<int>> by_size;
    for (const std::vector<int>& orbit : basis.orbits)
      if (orbit.size() > 1)
        std::ranges::copy(orbit, std::back_inserter(by_size[static_cast<int>(orbit.size())]));
    const auto naming = [&](Function f) {
      return [this, f](const Term& a, const Term& b) { return code_.let("x", code::apply(f, {a, b})); };
    };
    for (const auto& [size, all] : by_size) {
      const Term table = writer_.memory().indices(all);
      code_.loop("orbit", static_cast<int>(all.size()) / size, 1, [&](const Term& orbit) {
        std::vector<Term> points;
        points.reserve(size);
        for (int i = 0; i < size; ++i) points.push_back(code_.let("point", table[orbit * size + i]));
        for (const Term& array : arrays) {
          std::vector<Term> values =
              mapped(points, [&](const Term& at) { return code_.let("x", array[at]); });
          butterfly(values, naming(Function::Add), naming(Function::Subtract));
          for (int i = 0; i < size; ++i) code_.assign(array[points[i]], values[i]);
        }
      });
    }
  }

  void gather(const std::vector<Id>& roots, Extent extent, Operands& operands) {
    for (const Id id : roots)
      operands.emplace(std::pair(id, extent), code_.array("operand", {graph_[id].dtype, writer_.real().width},
                                                          writer_.points(extent)));
    writer_.sweep(extent, roots, on_faces(extent) ? plan_.on_faces : plan_.on_nodes,
                  [&](const Values& values, const Cursor& cursor) {
                    for (const Id id : roots)
                      code_.assign(operands.at({id, extent})[cursor.step], values[id]);
                  });
  }

  /// Rows beyond a tile's last go to a spare row of the product.
  Tables pack(const std::vector<Matrix>& matrices, const Tiling& tiling) {
    std::vector<int> rows, starts, columns;
    std::vector<double> entries;
    for (const RowTile& tile : tiling.tiles) {
      for (int i = 0; i < tiling.rows; ++i)
        rows.push_back(i < std::ssize(tile.rows) ? tile.rows[i] : matrices[0].rows);
      for (std::size_t m = 0; m < matrices.size(); ++m) {
        starts.push_back(static_cast<int>(columns.size()));
        for (const int column : tile.columns[m]) {
          columns.push_back(column);
          for (int i = 0; i < tiling.rows; ++i)
            entries.push_back(i < std::ssize(tile.rows) ? matrices[m](tile.rows[i], column) : 0);
        }
      }
    }
    starts.push_back(static_cast<int>(columns.size()));
    MemoryAccess& memory = writer_.memory();
    return {memory.indices(rows), memory.indices(starts), memory.indices(columns), memory.constants(entries)};
  }

  void multiply(const LaneProducts::Batch& batch, const Operands& operands, bool prefetches) {
    const std::vector<Id>& products = batch.products;
    const int count = static_cast<int>(products.size());
    const Tiling tiling = choose_tiling(batch.matrices, count, plan_.registers);
    const Tables tables = pack(batch.matrices, tiling);
    for (const Id product : products) writer_.declare_product(product, batch.matrices[0].rows + 1);

    const int tiles = static_cast<int>(tiling.tiles.size());
    code_.loop("tile", tiles, 1, [&](const Term& tile) {
      if (prefetches && plan_.prefetches) prefetch(tile, tiles);
      for (int first = 0; first < count; first += tiling.products)
        code_.block([&] {
          multiply_tile(std::span(products).subspan(first, std::min(tiling.products, count - first)),
                        operands, tables, tile, tiling.rows);
        });
    });
  }

  void multiply_tile(std::span<const Id> products, const Operands& operands, const Tables& tables,
                     const Term& tile, int rows) {
    const int count = static_cast<int>(products.size());
    std::vector<Term> sums;
    sums.reserve(products.size() * rows);
    for (int i = 0; i < count * rows; ++i)
      sums.push_back(code_.variable("sum", code::literal({}, writer_.real())));

    const std::vector<int>& matrices = graph_[products[0]].matrices;
    const Term starts = code_.let("starts", tables.starts + tile * static_cast<int>(matrices.size()));
    for (int m = 0; m < std::ssize(matrices); ++m)
      code_.loop("i", starts[m], code_.let("end", starts[m + 1]), 1, [&](const Term& i) {
        const Term column = code_.let("column", tables.columns[i]),
                   entries = code_.let("at", tables.entries + i * rows);
        // Whichever kind of factor is fewer stays in registers, while the other passes through one.
        const bool by_row = rows >= count;
        for (int k = 0; k < count * rows; ++k) {
          const int row = by_row ? k / count : k % rows, p = by_row ? k % count : k / rows;
          const Term x = code_.share(
              "x", operands.at({graph_[products[p]].operands[m], graph_.matrix(matrices[m]).extent})[column]);
          const Term& sum = sums[p * rows + row];
          code_.assign(
              sum, code::multiply_add(code_.share("m", code::convert(entries[row], writer_.real())), x, sum));
        }
      });
    for (int k = 0; k < count * rows; ++k)
      code_.assign(writer_.product(products[k / rows])[tables.rows[tile * rows + k % rows]], sums[k]);
  }

  /// The products leave memory idle, so they fetch what comes next, one of `parts` at a time: this
  /// bundle's outputs, and the neighbours of the bundle that the thread is likely to get after it.
  void prefetch(const Term& part, int parts) {
    const kernel::Kernel& kernel = writer_.job().kernel;
    MemoryAccess& memory = writer_.memory();
    writer_.prefetch_next_neighbours(part, parts);
    const auto share = [&](int count, const std::function<void(const Term&)>& body) {
      code_.loop("i", part * count / parts, (part + 1) * count / parts, 1, body);
    };
    for (int out = 0; out < std::ssize(kernel.outputs); ++out)
      if (!kernel.outputs[out].reduction && !memory.streams(out))
        share(point_count(kernel.extent, writer_.job().element) * kernel.outputs[out].type.components,
              [&](const Term& i) { memory.prefetch(memory.bundle_of_output(out) + i); });
  }

  ElementWriter writer_;
  code::Builder& code_;
  const kernel::Graph& graph_;
  Plan plan_;
};

}  // namespace

GeneratedKernel write_lanes(const KernelJob& job, const Layout& layout, const Plan& plan) {
  const kernel::Kernel kernel =
      split_by_parity(split_off_scatters(reuse_node_values(job.kernel)), job.element);
  return LanesWriter(job.with(kernel), layout, plan).write();
}

}  // namespace opflow::opencl
