// A team of work-items owns an element, and each member keeps its rows of every product in registers.
// In each step the members put one place's operands in local memory, and all multiply that tile.
#include <algorithm>
#include <bit>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

constexpr int kSmallestTeam = 4;
constexpr int kLargestTeam = 64;

/// The smallest team, which loads least for each multiply-add, whose sums fit in registers.
Team choose_team(const KernelJob& job, const std::vector<Level>& levels, const DeviceTraits& device) {
  const int sum_bytes = knob("K_SUMBYTES", 320);
  std::size_t products = 0, operands = 0;
  for (const Level& level : levels) {
    products += level.products.size();
    operands += operands_of(level.on_nodes).size() + operands_of(level.on_faces).size() + 8;
  }
  const int size = size_of(job.precision);
  const auto fitting = std::bit_floor(
      std::max<std::size_t>(device.local_bytes / 2 / std::max<std::size_t>(operands * size, 1), 1));
  const int group = static_cast<int>(std::min<std::size_t>(
      {std::size_t(knob("K_GROUP", 128)), std::bit_floor<unsigned>(device.max_group_size), fitting}));

  int team = std::min(kSmallestTeam, group);
  while (team < std::min(kLargestTeam, group) &&
         divide_up(job.element.nodes, team) * static_cast<int>(products) * size > sum_bytes)
    team *= 2;
  return {team, group / team};
}

class TilesWriter {
 public:
  TilesWriter(const KernelJob& job, const Layout& layout, const Team& team)
      : writer_(job, layout, team),
        code_(writer_.code()),
        team_(team),
        rows_(writer_.node_steps()),
        width_(kWidestAccess / size_of(job.precision)) {}

  GeneratedKernel write(const std::vector<Level>& levels) {
    for (const Level& level : levels) {
      for (const Id product : level.products) {
        const Term sums = writer_.declare_product(product, rows_);
        for (int row = 0; row < rows_; ++row) code_.assign(sums[row], code::literal({}, writer_.real()));
      }
      if (!level.on_nodes.empty())
        writer_.sweep_nodes(operands_of(level.on_nodes), &level == levels.data() ? 1 : rows_,
                            multiplier(level.on_nodes, Extent::Node, rows_));
      if (!level.on_faces.empty())
        writer_.sweep_faces(operands_of(level.on_faces), 1, 1,
                            multiplier(level.on_faces, Extent::FaceNode,
                                       writer_.job().element.faces * writer_.steps_per_face()));
    }
    writer_.write_outputs();
    return writer_.finish();
  }

 private:
  /// [step][column in the step][run of rows][member][row in the run]. Rows beyond the last repeat it.
  Term pack(int index, Extent extent, int steps) {
    const Matrix& matrix = writer_.matrix(index);
    std::vector<double> packed;
    for (int column = 0; column < steps * team_.size; ++column) {
      const auto used = writer_.column(extent, column / team_.size, column % team_.size);
      for (int i = 0; i < round_up(rows_, width_) * team_.size; ++i) {
        const int step = i / (width_ * team_.size) * width_ + i % width_, member = i / width_ % team_.size;
        packed.push_back(used ? matrix(std::min(step * team_.size + member, matrix.rows - 1), *used) : 0);
      }
    }
    return code::with_width(writer_.memory().constants(packed), width_) + writer_.member();
  }

  ElementWriter::Visit multiplier(const std::vector<ProductTerm>& terms, Extent extent, int steps) {
    const std::vector<Id> operands = operands_of(terms);
    std::map<int, Term> matrices;
    for (const ProductTerm& term : terms)
      if (!matrices.contains(term.matrix))
        matrices.emplace(term.matrix, code_.let("matrix", pack(term.matrix, extent, steps)));

    // [team][run of operands][member], with an odd stride so that teams meet in no bank.
    const int runs = divide_up(static_cast<int>(operands.size()), width_), stride = (runs * team_.size) | 1;
    const Term all = code_.array("tile", {writer_.job().precision, width_}, stride * team_.teams_per_group,
                                 code::Memory::Local);
    const Term tile = code_.let("tile", all + code::local_id() / team_.size * stride);

    return [=, this](const Values& values, const Term& step) {
      code_.barrier();
      for (int run = 0; run < runs; ++run) {
        std::vector<Term> entries;
        entries.reserve(width_);
        for (int i = 0; i < width_; ++i)
          entries.push_back(values[operands[std::min<std::size_t>(run * width_ + i, operands.size() - 1)]]);
        code_.assign(tile[writer_.member() + run * team_.size], code::vector(std::move(entries)));
      }
      code_.barrier();
      code_.loop("column", team_.size, knob("K_COLUNROLL", 4), [&](const Term& column) {
        const Term start =
            code_.let("start", (step * team_.size + column) * (divide_up(rows_, width_) * team_.size));
        for (const auto& [matrix, entries] : matrices)
          for (int row = 0; row < rows_; ++row)
            for (const ProductTerm& term : terms) {
              if (term.matrix != matrix) continue;
              const int slot = static_cast<int>(std::ranges::find(operands, term.operand) - operands.begin());
              const Term x = code_.share("x", tile[column + slot / width_ * team_.size]);
              const Term m = code_.share("m", (entries + start)[row / width_ * team_.size]);
              const Term sum = writer_.product(term.product)[row];
              code_.assign(
                  sum, code::multiply_add(code::lane(m, row % width_), code::lane(x, slot % width_), sum));
            }
      });
    };
  }

  ElementWriter writer_;
  code::Builder& code_;
  Team team_;
  int rows_;
  /// Entries in one access.
  int width_;
};

}  // namespace

Mapping tiles_mapping(const DeviceTraits& device) {
  const Layout layout{.interleave = knob("K_INTERLEAVE", 4), .node_multiple = kSmallestTeam};
  return {layout, {.spare_accumulators = false}, [=](const KernelJob& job) {
            const std::vector<Level> levels = product_levels(job.kernel);
            return TilesWriter(job, layout, choose_team(job, levels, device)).write(levels);
          }};
}

}  // namespace opflow::opencl
