// A warp owns eight elements, four work-items to each. The matrix instruction takes one operand from
// every work-item and gives each two rows of its own element, so products need no local memory.
#include <algorithm>

#include <fmt/core.h>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {
namespace {

constexpr int kWarp = 32;
constexpr int kTeam = 4;
constexpr int kTileRows = 8;

struct Variant {
  int group_size = 128;
  /// Rows are computed in this many passes, each of which computes the operands anew.
  int passes = 1;
  int unroll_nodes = 1;
  int unroll_faces = 1;
  int unroll_face_steps = 1;
  int registers = 168;
  int prefetch = 1;
};

class MmaWriter {
 public:
  MmaWriter(const KernelJob& job, const Layout& layout, const Variant& variant, bool native)
      : writer_(job, layout, {kTeam, variant.group_size / kTeam}),
        code_(writer_.code()),
        variant_(variant),
        native_(native),
        tiles_(divide_up(divide_up(job.element.nodes, kTileRows), variant.passes)) {}

  GeneratedKernel write(const std::vector<Level>& levels) {
    if (native_ && variant_.prefetch) prefetch();
    if (!native_)
      exchange_ = code_.array("exchange", writer_.real(), 3 * variant_.group_size, code::Memory::Local);
    const int node_steps = writer_.node_steps(),
              face_steps = writer_.job().element.faces * writer_.steps_per_face();
    code_.loop("pass", variant_.passes, 1, [&](const Term& pass) {
      for (const Level& level : levels) {
        for (const Id product : level.products) {
          const Term sums = writer_.declare_product(product, 2 * tiles_);
          for (int row = 0; row < 2 * tiles_; ++row)
            code_.assign(sums[row], code::literal({}, writer_.real()));
        }
        writer_.sweep_nodes(operands_of(level.on_nodes),
                            &level == levels.data() ? variant_.unroll_nodes : node_steps,
                            multiplier(level.on_nodes, Extent::Node, node_steps, pass));
        writer_.sweep_faces(operands_of(level.on_faces), variant_.unroll_faces, variant_.unroll_face_steps,
                            multiplier(level.on_faces, Extent::FaceNode, face_steps, pass));
      }
      writer_.write_outputs(pass * (2 * tiles_), std::min(2 * tiles_, node_steps));
    });
    GeneratedKernel generated = writer_.finish();
    if (native_) generated.build_options = fmt::format("-cl-nv-maxrregcount={}", variant_.registers);
    return generated;
  }

 private:
  /// Starts all of the element's own arrays on their way from memory at once.
  void prefetch() {
    constexpr int kLine = 128;
    const kernel::Kernel& kernel = writer_.job().kernel;
    for (int input = 0; input < std::ssize(kernel.inputs); ++input) {
      const ArrayType& type = kernel.graph.definition(kernel.inputs[input]).type;
      if (type.extent == Extent::Uniform) continue;
      const auto [start, length] = writer_.memory().block_of_input(input);
      const int line = kLine / size_of(type.dtype);
      for (int first = 0; first < length; first += kTeam * line)
        code_.add({code::Statement::Kind::Prefetch,
                   {start + code::apply(Function::Min, {writer_.member() * line + first, length - 1})}});
    }
  }

  /// [pass][step][tile][lane]. A lane holds the entry in its member's column for one of the tile's
  /// rows, in the order that leaves member m with the rows m and m + 4. Rows beyond the last repeat it.
  Term pack(int index, Extent extent, int steps) {
    const Matrix& matrix = writer_.matrix(index);
    std::vector<double> packed;
    for (int pass = 0; pass < variant_.passes; ++pass)
      for (int step = 0; step < steps; ++step)
        for (int i = 0; i < tiles_ * kWarp; ++i) {
          const int team = i % kWarp / kTeam,
                    row = (pass * tiles_ + i / kWarp) * kTileRows + team % 2 * kTeam + team / 2;
          const auto column = writer_.column(extent, step, i % kTeam);
          packed.push_back(column ? matrix(std::min(row, matrix.rows - 1), *column) : 0);
        }
    return writer_.memory().constants(packed) + code::local_id() % kWarp;
  }

  ElementWriter::Visit multiplier(const std::vector<ProductTerm>& terms, Extent extent, int steps,
                                  const Term& pass) {
    std::map<int, std::vector<ProductTerm>> by_matrix;
    for (const ProductTerm& term : terms) by_matrix[term.matrix].push_back(term);
    std::map<int, Term> matrices;
    for (const auto& [matrix, users] : by_matrix)
      matrices.emplace(matrix,
                       code_.let("matrix", pack(matrix, extent, steps) + pass * (steps * tiles_ * kWarp)));

    return [=, this](const Values& values, const Term& step) {
      for (const auto& [matrix, users] : by_matrix)
        for (int tile = 0; tile < tiles_; ++tile) {
          const Term entry = code_.let("m", matrices.at(matrix)[step * (tiles_ * kWarp) + tile * kWarp]);
          // The instruction for two operands takes no longer than the one for one.
          for (std::size_t first = 0; first < users.size(); first += 2) {
            std::vector<Term> arguments{entry};
            for (std::size_t i = first; i < std::min(first + 2, users.size()); ++i) {
              const Term& sums = writer_.product(users[i].product);
              arguments.insert(arguments.end(),
                               {values[users[i].operand], sums[2 * tile], sums[2 * tile + 1]});
            }
            native_ ? code_.add({code::Statement::Kind::MatrixMultiply, arguments}) : emulate(arguments);
          }
        }
    };
  }

  void emulate(const std::vector<Term>& arguments) {
    const Term item = code::local_id(), &shared = *exchange_;
    const int operands = static_cast<int>(arguments.size()) / 3;
    code_.barrier();
    code_.assign(shared[item * 3], arguments[0]);
    for (int i = 0; i < operands; ++i) code_.assign(shared[item * 3 + 1 + i], arguments[1 + 3 * i]);
    code_.barrier();
    code_.loop("k", kTeam, 1, [&](const Term& k) {
      for (int i = 0; i < 2 * operands; ++i) {
        const Term entry = shared[(item / kWarp * kWarp + (writer_.member() * 2 + i % 2) * kTeam + k) * 3];
        const Term& sum = arguments[2 + i / 2 * 3 + i % 2];
        code_.assign(sum, code::multiply_add(entry, shared[(item / kTeam * kTeam + k) * 3 + 1 + i / 2], sum));
      }
    });
  }

  ElementWriter writer_;
  code::Builder& code_;
  Variant variant_;
  bool native_;
  /// Of eight rows, in each pass.
  int tiles_;
  std::optional<Term> exchange_;
};

}  // namespace

Mapping mma_mapping(const DeviceTraits& device) {
  Mapping mapping = tiles_mapping(device);
  mapping.generate = [device, tiles = mapping](const KernelJob& job) {
    const std::vector<Level> levels = product_levels(job.kernel);
    int products = 0;
    for (const Level& level : levels) products += static_cast<int>(level.products.size());
    const int most_sums = knob("K_SUMS", 60), row_tiles = divide_up(job.element.nodes, kTileRows);
    const int passes = divide_up(row_tiles, std::max(most_sums / std::max(2 * products, 1), 1));
    // A later level needs all rows of an earlier one, so it cannot be computed in passes.
    if (levels.empty() || (levels.size() > 1 && passes > 1)) return tiles.generate(job);
    const Variant variant{device.has_mma ? knob("K_GROUP", 128) : kWarp,
                          passes,
                          knob("K_UN", 1),
                          knob("K_UF", 1),
                          knob("K_US", 4),
                          knob("K_REGS", 168),
                          knob("K_PREFETCH", 1)};
    return MmaWriter(job, tiles.layout, variant, device.has_mma).write(levels);
  };
  return mapping;
}

}  // namespace opflow::opencl
