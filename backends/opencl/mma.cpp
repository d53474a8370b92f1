// A warp owns eight elements, four work-items to each. The matrix instruction takes one operand from
// every work-item and gives each two rows of its own element, so products need no local memory.
#include <algorithm>
#include <utility>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

/// Matrix entries that a work-item loads at once.
constexpr int kEntriesInLoad = 2;

constexpr int kInterpolationUnroll = 5;

class MmaWriter {
 public:
  MmaWriter(const KernelJob& job, const Layout& layout, const Plan& plan)
      : writer_(job, layout, plan, std::bind_front(&MmaWriter::multiply, this)),
        code_(writer_.code()),
        plan_(plan) {}

  GeneratedKernel write(const std::vector<Level>& levels) {
    const int all_tiles = divide_up(writer_.job().element.nodes, kMmaRows);
    if (plan_.matrix_units) writer_.prefetch_inputs(false);
    for (int pass = 0; pass < plan_.passes; ++pass) {
      const int first = 2 * (all_tiles * pass / plan_.passes),
                end = 2 * (all_tiles * (pass + 1) / plan_.passes);
      writer_.compute(levels, {Extent::Node, end - first, first});
      plan_.passes == 1 ? writer_.write_outputs()
                        : writer_.write_outputs(first, std::min(end, writer_.node_steps()) - first);
    }
    GeneratedKernel generated = writer_.finish();
    generated.procedure.register_limit = plan_.registers;
    return generated;
  }

 private:
  void multiply(const Level& level, const Rows& rows) {
    writer_.clear_products(level.products, rows.steps);
    for (const auto& [extent, terms] : level.terms) {
      const int steps = writer_.steps(extent);
      const bool prefetches =
          plan_.matrix_units && on_faces(extent) && rows.extent == Extent::Node && rows.first_step == 0;
      const Pace pace = degree_of(rows.extent) ? Pace{std::min(steps, kInterpolationUnroll)}
                        : on_faces(extent)     ? plan_.on_faces
                                               : plan_.on_nodes;
      const auto multiply_step = multiplier(terms, extent, rows);
      writer_.sweep(extent, operands_of(terms), pace, [&](const Values& values, const Cursor& cursor) {
        // Any sooner, and the cache would drop these lines before they are used.
        if (prefetches)
          code_.when(code::apply(Function::Equal, {cursor.step, steps * 3 / 4}),
                     [&] { writer_.prefetch_inputs(true); });
        multiply_step(values, cursor);
      });
    }
  }

  /// [chunk][step][pair of entries][lane][entry], where the entries are those of each matrix's tiles. A lane
  /// holds its member's column of one row, in the order that leaves member m with the rows m and m + 4.
  /// Rows beyond the last repeat it.
  Term pack(const std::vector<int>& matrices, Extent extent, const Rows& rows) {
    const int steps = writer_.steps(extent), tiles = rows.steps / 2;
    const int entries = static_cast<int>(matrices.size()) * tiles,
              per_step = round_up(entries, kEntriesInLoad) * kWarp;
    std::vector<double> packed(static_cast<std::size_t>(rows.chunks) * steps * per_step);
    for (int i = 0; i < std::ssize(packed); ++i) {
      const int chunk = i / per_step / steps, step = i / per_step % steps, lane = i / kEntriesInLoad % kWarp;
      const int entry = i % per_step / (kEntriesInLoad * kWarp) * kEntriesInLoad + i % kEntriesInLoad,
                team = lane / kMmaTeam;
      const int row =
          (rows.first_step / 2 + chunk * tiles + entry % tiles) * kMmaRows + team % 2 * kMmaTeam + team / 2;
      const auto column = writer_.column(extent, step, lane % kMmaTeam);
      if (entry >= entries || !column) continue;
      const Matrix& matrix = writer_.matrix(matrices[entry / tiles]);
      packed[i] = matrix(std::min(row, matrix.rows - 1), *column);
    }
    return code::with_width(writer_.memory().constants(packed), kEntriesInLoad);
  }

  ElementWriter::Visit multiplier(const std::vector<ProductTerm>& terms, Extent extent, const Rows& rows) {
    const int tiles = rows.steps / 2;
    const std::vector<int> matrices = matrices_of(terms);
    const int per_step = divide_up(static_cast<int>(matrices.size()) * tiles, kEntriesInLoad) * kWarp;
    const Term table =
        code_.let("matrices", pack(matrices, extent, rows) + rows.chunk * (writer_.steps(extent) * per_step));

    return [=, this](const Values& values, const Cursor& cursor) {
      const Term entries = code_.let("at", table + cursor.step * per_step);
      if (!plan_.matrix_units) return emulate(terms, matrices, tiles, values, entries);
      const Term own = code_.let("at", entries + code::local_id() % kWarp);
      for (int entry = 0; entry < std::ssize(matrices) * tiles; ++entry) {
        std::vector<Term> operands;
        for (const ProductTerm& term : terms) {
          if (term.matrix != matrices[entry / tiles]) continue;
          const Term& sums = writer_.product(term.product);
          operands.insert(operands.end(),
                          {values[term.operand], sums[entry % tiles * 2], sums[entry % tiles * 2 + 1]});
        }
        // The instruction for two operands takes no longer than the one for one.
        for (auto first = operands.begin(); first != operands.end();) {
          const auto last = first + std::min<std::ptrdiff_t>(6, operands.end() - first);
          std::vector<Term> arguments{
              code::lane(code_.share("m", own[entry / kEntriesInLoad * kWarp]), entry % kEntriesInLoad)};
          arguments.insert(arguments.end(), std::exchange(first, last), last);
          code_.add({code::Statement::Kind::MatrixMultiply, arguments});
        }
      }
    };
  }

  /// Does what the instruction would: takes operands from the team, and entries from the lanes that hold its
  /// rows.
  void emulate(const std::vector<ProductTerm>& terms, const std::vector<int>& matrices, int tiles,
               const Values& values, const Term& entries) {
    const Term shared = code_.scratch("exchange", writer_.real(), static_cast<int>(terms.size()) * kWarp);
    const Term item = code::local_id();
    code_.barrier();
    for (int t = 0; t < std::ssize(terms); ++t)
      code_.assign(shared[item + t * kWarp], values[terms[t].operand]);
    code_.barrier();
    code_.loop("i", 2 * tiles * kMmaTeam, 1, [&](const Term& i) {
      const Term row = code_.let("row", i / kMmaTeam), k = code_.let("k", i % kMmaTeam);
      const Term holder = code_.let("holder", (writer_.member() * 2 + row % 2) * kMmaTeam + k);
      for (int t = 0; t < std::ssize(terms); ++t) {
        const Term entry = code_.let(
            "entry",
            row / 2 +
                static_cast<int>(std::ranges::find(matrices, terms[t].matrix) - matrices.begin()) * tiles);
        const Term m =
            code::with_width(entries + (entry / kEntriesInLoad * kWarp + holder), 1)[entry % kEntriesInLoad];
        const Term sum = writer_.product(terms[t].product)[row];
        code_.assign(sum, code::multiply_add(m, shared[item / kMmaTeam * kMmaTeam + k + t * kWarp], sum));
      }
    });
  }

  ElementWriter writer_;
  code::Builder& code_;
  Plan plan_;
};

}  // namespace

GeneratedKernel write_mma(const KernelJob& job, const Layout& layout, const Plan& plan) {
  return MmaWriter(job, layout, plan).write(product_levels(job.kernel));
}

}  // namespace opflow::opencl
