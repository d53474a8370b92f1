// A work-item owns a block of elements, one in each vector lane, and needs no barrier. It computes all
// operands into private arrays, and multiplies them in tiles that fill the vector registers.
#include <algorithm>
#include <set>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>
#include <opflow/backends/opencl/own_side.hpp>
#include <opflow/backends/opencl/row_tiles.hpp>

namespace opflow::opencl {
namespace {

/// The sums that are in registers together are those of `rows` rows of `products` products.
struct Tiling {
  int rows = 0;
  int products = 0;
  std::vector<RowTile> tiles;
};

/// The tiling that takes the fewest cycles on a core with two multiply-adds and two loads a cycle, and a
/// latency of four.
Tiling choose_tiling(const std::vector<const Matrix*>& matrices, int products, int registers) {
  constexpr int kCyclesToStartLoop = 4;
  Tiling best;
  double fewest = std::numeric_limits<double>::infinity();
  for (int rows = 1; rows + 2 <= registers; ++rows) {
    const std::vector<RowTile> tiles = tile_rows(matrices, rows);
    for (int some = 1; some <= products && rows * some + std::min(rows, some) < registers; ++some) {
      const int loads = rows + some + 1;
      const double per_column = std::max({rows * some / 2.0, loads / 2.0, 4.0}) + 0.1 * loads;
      double cycles = 0;
      for (const RowTile& tile : tiles)
        for (const std::vector<int>& columns : tile.columns)
          cycles += per_column * static_cast<double>(columns.size()) + kCyclesToStartLoop;
      cycles *= divide_up(products, some);
      if (cycles < fewest) std::tie(fewest, best) = std::tuple(cycles, Tiling{rows, some, tiles});
    }
  }
  return best;
}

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
  LanesWriter(const KernelJob& job, const Layout& layout, int registers)
      : writer_(job, layout, {}), code_(writer_.code()), graph_(job.kernel.graph), registers_(registers) {}

  GeneratedKernel write() {
    for (const Level& level : product_levels(writer_.job().kernel)) {
      const std::vector<Id> on_faces = operands_of(level.on_faces);
      std::vector<Id> on_nodes = operands_of(level.on_nodes), reused = reused_node_values(graph_, on_faces);
      std::ranges::copy_if(reused, std::back_inserter(on_nodes),
                           [&](Id id) { return std::ranges::count(on_nodes, id) == 0; });
      gather(on_nodes, Extent::Node);
      for (const Id id : reused) writer_.memory().hold_on_nodes(id, operands_.at({id, Extent::Node}));
      gather(on_faces, Extent::FaceNode);
      std::map<std::vector<int>, std::vector<Id>> by_matrices;
      for (const Id product : level.products) by_matrices[graph_[product].matrices].push_back(product);
      const auto longest = std::ranges::max_element(
          by_matrices, {}, [](const auto& entry) { return entry.first.size() * entry.second.size(); });
      for (const auto& [matrices, products] : by_matrices)
        multiply(matrices, products, !level.on_faces.empty() && matrices == longest->first);
    }
    writer_.write_outputs();
    return writer_.finish();
  }

 private:
  void gather(const std::vector<Id>& roots, Extent extent) {
    for (const Id id : roots)
      operands_.insert_or_assign({id, extent},
                                 code_.array("operand", {graph_[id].dtype, writer_.real().width},
                                             points(extent, writer_.job().element)));
    const auto keep = [&](const Values& values, const Term& place) {
      for (const Id id : roots) code_.assign(operands_.at({id, extent})[place], values[id]);
    };
    extent == Extent::Node ? writer_.sweep_nodes(roots, {}, keep)
                           : writer_.sweep_faces(roots, {.slow_first = true}, keep);
  }

  /// Rows beyond a tile's last go to a spare row of the product.
  Tables pack(const std::vector<const Matrix*>& matrices, const Tiling& tiling) {
    std::vector<int> rows, starts, columns;
    std::vector<double> entries;
    for (const RowTile& tile : tiling.tiles) {
      for (int i = 0; i < tiling.rows; ++i)
        rows.push_back(i < std::ssize(tile.rows) ? tile.rows[i] : matrices[0]->rows);
      for (std::size_t m = 0; m < matrices.size(); ++m) {
        starts.push_back(static_cast<int>(columns.size()));
        for (const int column : tile.columns[m]) {
          columns.push_back(column);
          for (int i = 0; i < tiling.rows; ++i)
            entries.push_back(i < std::ssize(tile.rows) ? (*matrices[m])(tile.rows[i], column) : 0);
        }
      }
    }
    starts.push_back(static_cast<int>(columns.size()));
    MemoryAccess& memory = writer_.memory();
    return {memory.indices(rows), memory.indices(starts), memory.indices(columns), memory.constants(entries)};
  }

  void multiply(const std::vector<int>& indices, const std::vector<Id>& products, bool prefetches) {
    std::vector<const Matrix*> matrices(indices.size());
    std::ranges::transform(indices, matrices.begin(), [&](int index) { return &writer_.matrix(index); });
    const int count = static_cast<int>(products.size());
    const Tiling tiling = choose_tiling(matrices, count, registers_);
    const Tables tables = pack(matrices, tiling);
    for (const Id product : products) writer_.declare_product(product, writer_.job().element.nodes + 1);

    const int tiles = static_cast<int>(tiling.tiles.size());
    code_.loop("tile", tiles, 1, [&](const Term& tile) {
      if (prefetches) prefetch(tile, tiles);
      for (int first = 0; first < count; first += tiling.products)
        code_.block([&] {
          multiply_tile(std::span(products).subspan(first, std::min(tiling.products, count - first)), tables,
                        tile, tiling.rows);
        });
    });
  }

  void multiply_tile(std::span<const Id> products, const Tables& tables, const Term& tile, int rows) {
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
          const Term x = code_.share("x", operands_.at({graph_[products[p]].operands[m],
                                                        graph_.matrix(matrices[m]).extent})[column]);
          const Term& sum = sums[p * rows + row];
          code_.assign(
              sum, code::multiply_add(code_.share("m", code::convert(entries[row], writer_.real())), x, sum));
        }
      });
    for (int k = 0; k < count * rows; ++k)
      code_.assign(writer_.product(products[k / rows])[tables.rows[tile * rows + k % rows]], sums[k]);
  }

  /// The products leave memory idle, so they fetch what comes next, one of `parts` at a time: this
  /// block's outputs, and the neighbours of the block that the thread is likely to get after it.
  void prefetch(const Term& part, int parts) {
    const kernel::Kernel& kernel = writer_.job().kernel;
    MemoryAccess& memory = writer_.memory();
    const auto share = [&](int count, const std::function<void(const Term&)>& body) {
      code_.loop("i", part * count / parts, (part + 1) * count / parts, 1, body);
    };
    std::set<int> gathered;
    for (const Id id : graph_.cone(kernel.roots()))
      if (graph_[id].kind == Kind::Exterior && graph_[id].extent == Extent::FaceNode)
        gathered.insert(memory.input_of(id));
    for (const int input : gathered)
      share(writer_.real().width * writer_.job().element.faces,
            [&](const Term& face) { memory.prefetch_next_neighbour(input, face); });
    for (int out = 0; out < std::ssize(kernel.outputs); ++out)
      if (!kernel.outputs[out].reduction)
        share(writer_.job().element.nodes * kernel.outputs[out].type.components,
              [&](const Term& i) { memory.prefetch(memory.block_of_output(out) + i); });
  }

  ElementWriter writer_;
  code::Builder& code_;
  const kernel::Graph& graph_;
  int registers_;
  std::map<std::pair<Id, Extent>, Term> operands_;
};

}  // namespace

Mapping lanes_mapping(const DeviceTraits& device, DType precision) {
  const Layout layout{.lanes = std::clamp(device.vector_bytes / size_of(precision), 2, 16)};
  // OpenCL does not tell; AVX-512 has 32, and older x86 has 16.
  const int registers = device.vector_bytes >= 64 ? 32 : 16;
  return {layout, {}, [=](const KernelJob& job) {
            const kernel::Kernel kernel = reuse_node_values(job.kernel);
            return LanesWriter({kernel, job.replaces, job.element, job.precision}, layout, registers).write();
          }};
}

}  // namespace opflow::opencl
