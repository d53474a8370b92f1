// A warp owns eight elements, four work-items to each. The matrix instruction takes one operand from
// every work-item and gives each two rows of its own element, so products need no local memory.
// Several warps may share the eight elements. Each then holds a part of the rows and computes a part of the
// operands, which they exchange through local memory.
#include <algorithm>
#include <utility>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

/// Matrix entries that a work-item loads at once.
constexpr int kEntriesInLoad = 2;

constexpr int kInterpolationUnroll = 5;

/// There is no such instruction for float32, whose products are therefore summed in float64 too.
constexpr code::Type kSum{DType::Float64};

class MmaWriter {
 public:
  MmaWriter(const KernelJob& job, const Layout& layout, const Plan& plan)
      : writer_(job, layout, plan, std::bind_front(&MmaWriter::multiply, this)),
        code_(writer_.code()),
        plan_(plan),
        team_(plan_.team) {}

  GeneratedKernel write(const std::vector<Level>& levels) {
    const int all_tiles = divide_up(writer_.node_steps(), 2);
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
  /// The terms of one sweep, and the rows that they add to.
  struct Sweep {
    std::vector<ProductTerm> terms;
    Extent extent;
    Rows rows;
    std::map<Id, Term> sums;
    std::vector<Id> operands = operands_of(terms);
    std::vector<int> matrices = matrices_of(terms);

    int tiles() const { return rows.steps / 2; }
    int entries() const { return static_cast<int>(matrices.size()) * tiles(); }
  };
  /// The instruction takes four columns of a matrix, a *slice*. This gives the one at a place in a slice.
  using Columns = std::function<std::optional<int>(int slice, int place)>;
  using Operands = std::function<Term(Id)>;
  using AddSlice = std::function<void(const Term& slice, const Operands&)>;

  void multiply(const Level& level, const Rows& rows) {
    const bool rounds = writer_.real().dtype != kSum.dtype;
    std::map<Id, Term> sums;
    for (const Id id : level.products) {
      const Term product = writer_.declare_product(id, rows.steps);
      const Term sum =
          sums.emplace(id, rounds ? code_.array("sum", kSum, rows.steps) : product).first->second;
      for (int step = 0; step < rows.steps; ++step) code_.assign(sum[step], code::literal({}, kSum));
    }
    for (const auto& [extent, terms] : level.terms) {
      const Sweep sweep{terms, extent, rows, sums};
      team_.warps == 1 ? multiply_in_warp(sweep) : multiply_in_group(sweep);
    }
    for (const auto& [id, sum] : sums)
      for (int step = 0; rounds && step < rows.steps; ++step)
        code_.assign(writer_.product(id)[step], code::convert(sum[step], writer_.real()));
  }

  void run(const Sweep& sweep, const ElementWriter::Visit& visit) {
    const int steps = writer_.steps(sweep.extent);
    const bool prefetches = plan_.matrix_units && on_faces(sweep.extent) &&
                            sweep.rows.extent == Extent::Node && sweep.rows.first_step == 0;
    const Pace pace = degree_of(sweep.rows.extent) ? Pace{std::min(steps, kInterpolationUnroll)}
                      : on_faces(sweep.extent)     ? plan_.on_faces
                                                   : plan_.on_nodes;
    writer_.sweep(sweep.extent, sweep.operands, pace, [&](const Values& values, const Cursor& cursor) {
      // Any sooner, and the cache would drop these lines before they are used.
      if (prefetches)
        code_.when(code::apply(Function::Equal, {cursor.step, steps * 3 / 4}),
                   [&] { writer_.prefetch_inputs(true); });
      visit(values, cursor);
    });
  }

  void multiply_in_warp(const Sweep& sweep) {
    const AddSlice add = adder(sweep, writer_.steps(sweep.extent), [&](int step, int member) {
      return writer_.column(sweep.extent, step, member);
    });
    run(sweep, [&](const Values& values, const Cursor& cursor) {
      add(cursor.step, [&](Id id) { return values[id]; });
    });
  }

  /// The operands of the whole sweep wait in local memory if they fit, and else those of one step.
  void multiply_in_group(const Sweep& sweep) {
    const int points = writer_.points(sweep.extent), operands = static_cast<int>(sweep.operands.size());
    // An odd number of slices keeps the teams out of one another's banks.
    const auto stride_for = [](int count) { return (divide_up(count, kMmaTeam) | 1) * kMmaTeam; };
    const bool is_whole =
        operands * stride_for(points) * team_.teams_per_group * size_of(writer_.real().dtype) <=
        plan_.staging_bytes;
    const int held = is_whole ? points : team_.size, stride = stride_for(held) * team_.teams_per_group;
    // A sweep that interpolates runs inside one over the grid.
    const Term all = code_.scratch(degree_of(sweep.rows.extent) ? "nodal" : "exchanged", writer_.real(),
                                   operands * stride);
    const Term shared = code_.let("operands", all + writer_.team_number() * stride_for(held));

    // In a step, the slices beyond the last point of a face are always empty.
    int slices = divide_up(held, kMmaTeam);
    while (!is_whole && !writer_.column(sweep.extent, 0, (slices - 1) * kMmaTeam)) --slices;
    const AddSlice add = adder(sweep, is_whole ? slices : writer_.steps(sweep.extent) * slices,
                               [&](int slice, int place) -> std::optional<int> {
                                 const int i = slice % slices * kMmaTeam + place;
                                 if (!is_whole) return writer_.column(sweep.extent, slice / slices, i);
                                 return i < points ? std::optional(i) : std::nullopt;
                               });
    const auto add_held = [&](const Term& first) {
      code_.barrier();
      code_.loop("slice", slices, writer_.unroll_rows(kInterpolationUnroll), [&](const Term& slice) {
        const Term i = slice * kMmaTeam + code::local_id() % kMmaTeam;
        const Term at =
            code_.let("at", shared + (held % kMmaTeam ? code::apply(Function::Min, {i, held - 1}) : i));
        add(first + slice, [&](Id id) {
          const auto position = std::ranges::find(sweep.operands, id) - sweep.operands.begin();
          return code_.share("x", at[static_cast<int>(position) * stride]);
        });
      });
    };

    const bool is_one_face = points < point_count(sweep.extent, writer_.job().element);
    if (is_whole) code_.barrier();
    run(sweep, [&](const Values& values, const Cursor& cursor) {
      const Term at = !is_whole ? writer_.member() : is_one_face ? cursor.node_on_face : cursor.point;
      const auto store = [&] {
        for (int i = 0; i < operands; ++i) code_.assign(shared[at + i * stride], values[sweep.operands[i]]);
      };
      if (!is_whole) code_.barrier();
      is_whole&& cursor.exists ? code_.when(*cursor.exists, store) : store();
      if (!is_whole) add_held(cursor.step * slices);
    });
    if (is_whole) add_held(0);
  }

  /// [chunk][slice][pair of entries][work-item][entry], where the entries are those of each matrix's tiles. A
  /// work-item holds its place's column of one row, in the order that leaves each member with its own rows.
  /// Rows beyond the last repeat it.
  Term pack(const Sweep& sweep, int slices, const Columns& columns) {
    const int group = code_.group_size(), per_slice = round_up(sweep.entries(), kEntriesInLoad) * group;
    std::vector<double> packed(static_cast<std::size_t>(sweep.rows.chunks) * slices * per_slice);
    for (int i = 0; i < std::ssize(packed); ++i) {
      const int chunk = i / per_slice / slices, item = i / kEntriesInLoad % group;
      const int entry = i % per_slice / (kEntriesInLoad * group) * kEntriesInLoad + i % kEntriesInLoad;
      const int team = item % kWarp / kMmaTeam, member = item / kWarp * kMmaTeam + team / 2;
      const int step =
          sweep.rows.first_step + chunk * sweep.rows.steps + entry % sweep.tiles() * 2 + team % 2;
      const auto column = columns(i / per_slice % slices, item % kMmaTeam);
      if (entry >= sweep.entries() || !column) continue;
      const Matrix& matrix = writer_.matrix(sweep.matrices[entry / sweep.tiles()]);
      packed[i] = matrix(std::min(step * team_.size + member, matrix.rows - 1), *column);
    }
    return code::with_width(writer_.memory().constants(packed), kEntriesInLoad);
  }

  AddSlice adder(const Sweep& sweep, int slices, const Columns& columns) {
    const int group = code_.group_size(), per_slice = divide_up(sweep.entries(), kEntriesInLoad) * group;
    const Term table =
        code_.let("matrices", pack(sweep, slices, columns) + sweep.rows.chunk * (slices * per_slice));

    return [=, this, &sweep](const Term& slice, const Operands& given) {
      const auto operand = [&](Id id) { return code_.share("x", code::convert(given(id), kSum)); };
      const Term entries = code_.let("at", table + slice * per_slice);
      if (!plan_.matrix_units) return emulate(sweep, operand, entries);
      const Term own = code_.let("at", entries + code::local_id());
      for (int entry = 0; entry < sweep.entries(); ++entry) {
        const int row = entry % sweep.tiles() * 2;
        std::vector<Term> operands;
        for (const ProductTerm& term : sweep.terms) {
          if (term.matrix != sweep.matrices[entry / sweep.tiles()]) continue;
          const Term& sums = sweep.sums.at(term.product);
          operands.insert(operands.end(), {operand(term.operand), sums[row], sums[row + 1]});
        }
        const Term pair = code_.share("m", own[entry / kEntriesInLoad * group]);
        const Term factor = code_.let("m", code::convert(code::lane(pair, entry % kEntriesInLoad), kSum));
        // The instruction for two operands takes no longer than the one for one.
        for (auto first = operands.begin(); first != operands.end();) {
          const auto last = first + std::min<std::ptrdiff_t>(6, operands.end() - first);
          std::vector<Term> arguments{factor};
          arguments.insert(arguments.end(), std::exchange(first, last), last);
          code_.add({code::Statement::Kind::MatrixMultiply, arguments});
        }
      }
    };
  }

  /// Does what the instruction would: takes operands from the team's members in this warp, and entries from
  /// the work-items that hold its rows.
  void emulate(const Sweep& sweep, const Operands& operand, const Term& entries) {
    const int group = code_.group_size(), terms = static_cast<int>(sweep.terms.size());
    const Term shared = code_.scratch("exchange", kSum, terms * group), item = code::local_id();
    code_.barrier();
    for (int t = 0; t < terms; ++t) code_.assign(shared[item + t * group], operand(sweep.terms[t].operand));
    code_.barrier();
    code_.loop("i", sweep.rows.steps * kMmaTeam, 1, [&](const Term& i) {
      const Term row = code_.let("row", i / kMmaTeam), k = code_.let("k", i % kMmaTeam);
      const Term holder =
          code_.let("holder", item / kWarp * kWarp + (item % kMmaTeam * 2 + row % 2) * kMmaTeam + k);
      for (int t = 0; t < terms; ++t) {
        const auto matrix = std::ranges::find(sweep.matrices, sweep.terms[t].matrix) - sweep.matrices.begin();
        const Term entry = code_.let("entry", row / 2 + static_cast<int>(matrix) * sweep.tiles());
        const Term m =
            code::with_width(entries + (entry / kEntriesInLoad * group + holder), 1)[entry % kEntriesInLoad];
        const Term sum = sweep.sums.at(sweep.terms[t].product)[row];
        code_.assign(sum, code::multiply_add(code::convert(m, kSum),
                                             shared[item / kMmaTeam * kMmaTeam + k + t * group], sum));
      }
    });
  }

  ElementWriter writer_;
  code::Builder& code_;
  Plan plan_;
  const Team& team_;
};

}  // namespace

GeneratedKernel write_mma(const KernelJob& job, const Layout& layout, const Plan& plan) {
  return MmaWriter(job, layout, plan).write(product_levels(job.kernel));
}

}  // namespace opflow::opencl
