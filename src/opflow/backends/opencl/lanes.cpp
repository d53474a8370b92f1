// A work-item owns a block of elements, one in each vector lane, and needs no barrier. It computes all
// operands into private arrays, and multiplies them in tiles that fill the vector registers.
#include <algorithm>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

struct Registers {
  int count;
  /// How many hold one value of all lanes.
  int per_value;
};

struct Tile {
  int rows;
  int products;
};

/// The tile that takes the fewest cycles on a core with two multiply-adds and two loads a cycle, and a
/// latency of four.
Tile choose_tile(int rows, int products, const Registers& registers) {
  Tile best{1, 1};
  double fewest = std::numeric_limits<double>::infinity();
  for (int p = 1; p <= products; ++p)
    for (int r = 1; r <= rows; ++r) {
      const int vectors = p * registers.per_value, sums = r * vectors;
      if (sums + std::min(r, vectors) + 1 > registers.count) break;
      const double cycles = std::max({sums / 2.0, (r + vectors) / 2.0, 4.0}) + 0.05 * (r + vectors);
      if (const double total = cycles * divide_up(rows, r) * divide_up(products, p); total < fewest) {
        fewest = total;
        best = {r, p};
      }
    }
  return best;
}

struct Columns {
  int begin;
  int count;
};

/// The columns outside which some rows of a matrix are zero.
Columns used_columns(const Matrix& matrix, int first_row, int end_row) {
  int begin = matrix.columns, end = 0;
  for (int row = first_row; row < std::min(end_row, matrix.rows); ++row)
    for (int column = 0; column < matrix.columns; ++column)
      if (matrix(row, column) != 0) {
        begin = std::min(begin, column);
        end = std::max(end, column + 1);
      }
  return {begin, std::max(end - begin, 0)};
}

class LanesWriter {
 public:
  LanesWriter(const KernelJob& job, const Layout& layout, const Registers& registers)
      : writer_(job, layout, {}), code_(writer_.code()), graph_(job.kernel.graph), registers_(registers) {}

  GeneratedKernel write() {
    for (const Level& level : product_levels(writer_.job().kernel)) {
      gather(level.on_nodes, Extent::Node);
      gather(level.on_faces, Extent::FaceNode);
      std::map<std::vector<int>, std::vector<Id>> by_matrices;
      for (const Id product : level.products) by_matrices[graph_[product].matrices].push_back(product);
      for (const auto& [matrices, products] : by_matrices) multiply(matrices, products);
    }
    writer_.write_outputs();
    return writer_.finish();
  }

 private:
  void gather(const std::vector<ProductTerm>& terms, Extent extent) {
    const std::vector<Id> roots = operands_of(terms);
    for (const Id id : roots)
      operands_.insert_or_assign(
          {id, extent}, code_.array("operand", writer_.real(), points(extent, writer_.job().element)));
    const auto keep = [&](const Values& values, const Term& place) {
      for (const Id id : roots) code_.assign(operands_.at({id, extent})[place], values[id]);
    };
    extent == Extent::Node ? writer_.sweep_nodes(roots, {}, keep) : writer_.sweep_faces(roots, {}, keep);
  }

  void multiply(const std::vector<int>& matrices, const std::vector<Id>& products) {
    const int nodes = writer_.job().element.nodes;
    const Tile tile = choose_tile(nodes, static_cast<int>(products.size()), registers_);
    const int tiles = divide_up(nodes, tile.rows);
    for (const Id product : products) writer_.declare_product(product, tiles * tile.rows);

    std::vector<Columns> columns;
    columns.reserve(matrices.size());
    for (const int matrix : matrices) columns.push_back(used_columns(writer_.matrix(matrix), 0, nodes));
    const std::vector<double> packed = pack(matrices, columns, tile.rows, tiles);
    const Term entries = writer_.memory().constants(packed);

    code_.loop("tile", tiles, 1, [&](const Term& t) {
      const Term start = code_.let("matrix", entries + t * (static_cast<int>(packed.size()) / tiles));
      for (std::size_t first = 0; first < products.size(); first += tile.products) {
        const auto some =
            std::span(products).subspan(first, std::min<std::size_t>(tile.products, products.size() - first));
        code_.block([&] { multiply_tile(some, columns, start, t * tile.rows, tile.rows); });
      }
    });
  }

  /// [tile][matrix][column][row in tile]
  std::vector<double> pack(const std::vector<int>& matrices, const std::vector<Columns>& columns, int rows,
                           int tiles) const {
    std::vector<double> packed;
    for (int first_row = 0; first_row < tiles * rows; first_row += rows)
      for (std::size_t m = 0; m < matrices.size(); ++m) {
        const Matrix& matrix = writer_.matrix(matrices[m]);
        for (int column = columns[m].begin; column < columns[m].begin + columns[m].count; ++column)
          for (int row = first_row; row < first_row + rows; ++row)
            packed.push_back(row < matrix.rows ? matrix(row, column) : 0);
      }
    return packed;
  }

  void multiply_tile(std::span<const Id> products, const std::vector<Columns>& columns, Term entries,
                     const Term& first_row, int rows) {
    std::vector<Term> sums;
    sums.reserve(products.size() * rows);
    for (std::size_t i = 0; i < products.size() * rows; ++i)
      sums.push_back(code_.variable("sum", code::literal({}, writer_.real())));

    for (std::size_t m = 0; m < columns.size(); ++m) {
      const Extent extent = graph_.matrix(graph_[products[0]].matrices[m]).extent;
      code_.loop("column", columns[m].count, knob("K_COLUNROLL", 1), [&](const Term& column) {
        const Term at = code_.let("at", entries + column * rows);
        // Whichever kind of factor is fewer stays in registers, while the other passes through one.
        const bool rows_outside = rows >= std::ssize(products) * registers_.per_value;
        for (int i = 0; i < std::ssize(sums); ++i) {
          const int count = static_cast<int>(products.size());
          const int row = rows_outside ? i / count : i % rows, p = rows_outside ? i % count : i / rows;
          const Term x = code_.share(
              "x", operands_.at({graph_[products[p]].operands[m], extent})[column + columns[m].begin]);
          const Term& sum = sums[p * rows + row];
          code_.assign(sum,
                       code::multiply_add(code_.share("m", code::convert(at[row], writer_.real())), x, sum));
        }
      });
      entries = entries + columns[m].count * rows;
    }
    for (int i = 0; i < std::ssize(sums); ++i)
      code_.assign(writer_.product(products[i / rows])[first_row + i % rows], sums[i]);
  }

  ElementWriter writer_;
  code::Builder& code_;
  const kernel::Graph& graph_;
  Registers registers_;
  std::map<std::pair<Id, Extent>, Term> operands_;
};

}  // namespace

Mapping lanes_mapping(const DeviceTraits& device, DType precision) {
  constexpr int kWidestVector = 16;
  const int native = std::max(device.vector_bytes / size_of(precision), 1);
  // Two registers a value halve the matrix entries that are loaded for each multiply-add.
  const Layout layout{.lanes = std::clamp(knob("K_VECTORS", 2) * native, 2, kWidestVector)};
  const Registers registers{device.vector_bytes >= 64 ? 32 : 16, divide_up(layout.lanes, native)};
  return {layout, {}, [=](const KernelJob& job) { return LanesWriter(job, layout, registers).write(); }};
}

}  // namespace opflow::opencl
