// A team of work-items owns an element, and each member keeps its rows of every product in registers.
// In each step the members put one point's operands in local memory, the group puts those points' columns
// of the matrices there, and all multiply these tiles.
#include <algorithm>
#include <bit>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

class TilesWriter {
 public:
  TilesWriter(const KernelJob& job, const Layout& layout, const Plan& plan)
      : writer_(job, layout, plan, std::bind_front(&TilesWriter::multiply, this)),
        code_(writer_.code()),
        team_(plan.team),
        width_(kWidestAccess / size_of(job.precision)),
        staging_bytes_(plan.staging_bytes) {}

  GeneratedKernel write(const std::vector<Level>& levels) {
    writer_.compute(levels, {Extent::Node, writer_.node_steps()});
    writer_.write_outputs();
    return writer_.finish();
  }

 private:
  /// What one sweep keeps in local memory.
  struct Tiles {
    std::vector<ProductTerm> terms;
    int rows;
    /// Some columns of the matrices, as in pack().
    Term matrices;
    /// The team's operands: [run of operands][member].
    Term operands;
  };

  void multiply(const Level& level, const Rows& rows) {
    writer_.clear_products(level.products, rows.steps);
    for (const auto& [extent, terms] : level.terms)
      writer_.sweep(extent, operands_of(terms), {}, multiplier(terms, extent, rows));
  }

  int entries_per_column(int rows) const { return divide_up(rows, width_) * team_.size; }

  /// [chunk][step][column in the step][matrix][run of rows][member][row in the run]. Rows beyond the last
  /// repeat it.
  Term pack(const std::vector<int>& matrices, Extent extent, const Rows& rows) {
    const int columns = writer_.steps(extent) * team_.size;
    std::vector<double> packed;
    for (int column = 0; column < rows.chunks * columns; ++column)
      for (const int index : matrices) {
        const Matrix& matrix = writer_.matrix(index);
        const auto used = writer_.column(extent, column % columns / team_.size, column % team_.size);
        for (int i = 0; i < round_up(rows.steps, width_) * team_.size; ++i) {
          const int step = column / columns * rows.steps + i / (width_ * team_.size) * width_ + i % width_;
          const int row = step * team_.size + i / width_ % team_.size;
          packed.push_back(used ? matrix(std::min(row, matrix.rows - 1), *used) : 0);
        }
      }
    return code::with_width(writer_.memory().constants(packed), width_);
  }

  /// The whole group copies `count` entries to local memory, once all have finished with the last ones.
  void stage(const Term& from, const Term& to, int count) {
    const int group = code_.group_size();
    std::vector<std::pair<Term, Term>> entries;
    for (int first = 0; first < count; first += group) {
      const Term i = code_.let("i", code::local_id() + first);
      entries.emplace_back(
          i, code_.let("m", from[first + group <= count ? i : code::apply(Function::Min, {i, count - 1})]));
    }
    code_.barrier();
    for (const auto& [i, entry] : entries) code_.assign(to[i], entry);
  }

  void share_operands(const Tiles& tiles, const Values& values) {
    const std::vector<Id> operands = operands_of(tiles.terms);
    for (int first = 0; first < std::ssize(operands); first += width_) {
      std::vector<Term> run;
      run.reserve(width_);
      for (int i = first; i < first + width_; ++i)
        run.push_back(values[operands[std::min<std::size_t>(i, operands.size() - 1)]]);
      code_.assign(tiles.operands[writer_.member() + first / width_ * team_.size],
                   code::vector(std::move(run)));
    }
  }

  /// Adds one staged column times the operands of the member `from`.
  void multiply_column(const Tiles& tiles, const Term& column, const Term& from) {
    const std::vector<Id> operands = operands_of(tiles.terms);
    const std::vector<int> matrices = matrices_of(tiles.terms);
    const Term own = code_.let(
        "at", tiles.matrices + column * (entries_per_column(tiles.rows) * static_cast<int>(matrices.size())) +
                  writer_.member());
    for (int m = 0; m < std::ssize(matrices); ++m)
      for (int row = 0; row < tiles.rows; ++row)
        for (const ProductTerm& term : tiles.terms) {
          if (term.matrix != matrices[m]) continue;
          const int slot = static_cast<int>(std::ranges::find(operands, term.operand) - operands.begin());
          const Term x = code_.share("x", tiles.operands[from + slot / width_ * team_.size]);
          const Term entries =
              code_.share("m", own[m * entries_per_column(tiles.rows) + row / width_ * team_.size]);
          const Term sum = writer_.product(term.product)[row];
          code_.assign(
              sum, code::multiply_add(code::lane(entries, row % width_), code::lane(x, slot % width_), sum));
        }
  }

  ElementWriter::Visit multiplier(const std::vector<ProductTerm>& terms, Extent extent, const Rows& rows) {
    const code::Type entry{writer_.job().precision, width_};
    const int per_column = entries_per_column(rows.steps) * static_cast<int>(matrices_of(terms).size());
    const Term table =
        code_.let("matrices", pack(matrices_of(terms), extent, rows) +
                                  rows.chunk * (writer_.steps(extent) * team_.size * per_column));
    const int columns =
        std::bit_floor(std::clamp<std::size_t>(staging_bytes_ / kWidestAccess / per_column, 1, team_.size));
    // An odd stride keeps the teams out of one another's banks.
    const int stride = (divide_up(static_cast<int>(operands_of(terms).size()), width_) * team_.size) | 1;
    const std::string where = on_faces(extent) ? "face_" : "";
    const Term operands = code_.scratch(where + "tiles", entry, stride * team_.teams_per_group);
    const Tiles tiles{
        terms, rows.steps,
        code_.scratch(where + "staged", entry, round_up(columns * per_column, code_.group_size())),
        code_.let("operands", operands + code::local_id() / team_.size * stride)};

    return [=, this](const Values& values, const Cursor& cursor) {
      for (int first = 0; first < team_.size; first += columns) {
        stage(table + (cursor.step * team_.size + first) * per_column, tiles.matrices, columns * per_column);
        if (first == 0) share_operands(tiles, values);
        code_.barrier();
        code_.loop("column", columns, writer_.unroll_rows(4),
                   [&](const Term& column) { multiply_column(tiles, column, column + first); });
      }
    };
  }

  ElementWriter writer_;
  code::Builder& code_;
  Team team_;
  /// Entries in one access.
  int width_;
  std::size_t staging_bytes_;
};

}  // namespace

GeneratedKernel write_tiles(const KernelJob& job, const Layout& layout, const Plan& plan) {
  return TilesWriter(job, layout, plan).write(product_levels(job.kernel));
}

}  // namespace opflow::opencl
