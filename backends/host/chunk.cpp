#include <opflow/backends/host/chunk.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/kernel/neighbour_points.hpp>

namespace opflow::host {

using kernel::Extent;
using kernel::Kind;
using kernel::Value;

namespace {

bool reads_memory(const Value& value) { return value.kind == Kind::Part || value.is_trace(); }

void round_to(DType dtype, std::span<Word> sums) {
  if (dtype == DType::Float32)
    for (Word& sum : sums) sum.real = static_cast<float>(sum.real);
}

}  // namespace

Plan::Plan(const kernel::Kernel& kernel, const ReferenceElement& element) : offsets(kernel.graph.size()) {
  const kernel::Graph& graph = kernel.graph;
  const std::vector<Id> roots = kernel.roots();
  order = graph.cone(roots, [&](Id id) { return reads_memory(graph[id]); });
  const auto operands = [&](Id id) {
    return reads_memory(graph[id]) ? std::vector<Id>() : graph[id].operands;
  };
  const auto extend = [&](int points) { return std::exchange(words, words + points * kLanes); };

  std::vector<int> uses(graph.size());
  for (const Id root : roots) ++uses[root];
  for (const Id id : order)
    for (const Id operand : operands(id)) ++uses[operand];

  int most =
      std::max({element.nodes, point_count(Extent::FaceNode, element), point_count(kernel.extent, element)});
  for (const Id id : order) {
    if (graph[id].is_pointwise()) most = std::max(most, point_count(graph[id].extent, element));
    if (graph[id].kind == Kind::Fold) most = std::max(most, point_count(graph[id].folded(), element));
    for (const int matrix : graph[id].matrices) {
      most = std::max(most, point_count(graph.matrix(matrix).extent, element));
      if (graph[id].kind == Kind::Product || graph[id].kind == Kind::Partner)
        matrices.try_emplace({matrix, graph[id].extent}, graph.matrix(matrix), graph[id].extent, element);
    }
  }
  for (std::size_t& offset : scratch) offset = extend(most);
  std::map<Extent, std::vector<std::size_t>> idle;
  for (const Id id : order) {
    std::vector<std::size_t>& fitting = idle[graph[id].extent];
    if (fitting.empty()) fitting.push_back(extend(point_count(graph[id].extent, element)));
    offsets[id] = fitting.back();
    fitting.pop_back();
    for (const Id operand : operands(id))
      if (--uses[operand] == 0) idle[graph[operand].extent].push_back(offsets[operand]);
  }
}

Chunk::Words Chunk::at(std::size_t offset, Extent extent) const {
  return {memory_ + offset, static_cast<std::size_t>(point_count(extent)) * kLanes};
}

Chunk::Words Chunk::spread(Id id, Extent extent, std::size_t slot) const {
  const Words own = words(id), spread = at(plan_.scratch[slot], extent);
  if (own.size() == spread.size()) return own;
  const std::size_t repeats = spread.size() / own.size();
  Word* next = spread.data();
  for (std::size_t row = 0; row < own.size(); row += kLanes)
    for (std::size_t i = 0; i < repeats; ++i, next += kLanes)
      std::memcpy(next, &own[row], kLanes * sizeof(Word));
  return spread;
}

void Chunk::locate(Kind kind, const ArrayType& type, std::span<std::int64_t> found) const {
  struct Stored {
    std::int64_t start;
    std::int64_t slots;
    int points;
    const MeetingPoints* rows;
  };
  std::vector<Stored> segments;
  for (std::int64_t start = 0; const Space::Block& block : space_.blocks) {
    const int points = kernel::point_count(type.extent, block.element);
    const std::int64_t slots = space_.slots(type, static_cast<int>(segments.size()));
    segments.push_back(
        {std::exchange(start, start + slots * points), slots, points,
         kind == Kind::Part ? nullptr : &kernel::neighbour_points(type.extent, element_, block.element)});
  }
  const auto first_point = [&](Space::Slot slot) {
    ensure(slot.number < segments[slot.block].slots, "an array is used only at the elements that have it");
    return segments[slot.block].start + std::int64_t{slot.number} * segments[slot.block].points;
  };

  const int points = static_cast<int>(found.size()) / kLanes;
  const std::vector<std::int64_t> pages =
      type.support ? space_.pages(type, block_) : std::vector<std::int64_t>();
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::int64_t number = first_ + std::min(lane, count_ - 1);
    const Space::Slot own{block_,
                          static_cast<std::int32_t>(type.support ? sparse_slot(pages, number) : number)};
    if (kind == Kind::Part) {
      for (int point = 0; point < points; ++point) found[point * kLanes + lane] = first_point(own) + point;
      continue;
    }
    for (int face = 0, each = points / element_.faces; face < element_.faces; ++face) {
      const bool crosses = kind == Kind::Exterior;
      const Link link =
          crosses ? space_.link(block_, own.number, face) : Link{0, static_cast<std::uint8_t>(face), 0};
      const Space::Slot slot = crosses ? space_.slot_of(link.element) : own;
      const std::vector<int>& row =
          (*segments[slot.block]
                .rows)[link.face * space_.blocks[slot.block].element.orientations + link.orientation];
      for (int i = 0; i < each; ++i) found[(face * each + i) * kLanes + lane] = first_point(slot) + row[i];
    }
  }
}

const std::vector<std::int64_t>& Chunk::positions(Kind kind, const ArrayType& stored, Extent extent) {
  const auto [known, is_new] = positions_.try_emplace(
      {kind, stored.extent, stored.groups, stored.support.get(), extent}, point_count(extent) * kLanes);
  if (is_new && stored.extent != Extent::Uniform) locate(kind, stored, known->second);
  return known->second;
}

void Chunk::compute(std::span<const Input> inputs) {
  for (const Id id : plan_.order) evaluate(kernel_.graph[id], inputs, words(id));
}

void Chunk::evaluate(const Value& value, std::span<const Input> inputs, Words out) {
  switch (value.kind) {
    case Kind::Constant: std::ranges::fill(out, value.constant); break;
    case Kind::Part:
    case Kind::Interior:
    case Kind::Exterior: load(value, inputs, out); break;
    case Kind::Apply:
    case Kind::Convert: pointwise(value, out); break;
    case Kind::Partner:
    case Kind::Product: product(value, out); break;
    case Kind::OwnProduct: own_product(value, inputs, out); break;
    case Kind::Fold: fold_points(value, out); break;
    case Kind::Table: {
      const Matrix& table = *kernel_.graph.matrix(value.matrices[0]).entries;
      for (int point = 0; point < table.rows; ++point)
        std::fill_n(&out[point * kLanes], kLanes, kernel::to_word(table(point, value.index), value.dtype));
      break;
    }
    case Kind::At: std::copy_n(&words(value.operands[0])[value.index * kLanes], kLanes, out.data()); break;
    default: unreachable();
  }
}

void Chunk::load(const Value& value, std::span<const Input> inputs, Words out) {
  const Value& part = value.is_trace() ? kernel_.graph[value.operands[0]] : value;
  const ArrayType& type = kernel_.graph.definition(part.operands[0]).type;
  const Input& input = inputs[kernel_.graph[part.operands[0]].index];
  if (input.memory)
    kernel::gather(input.memory, type.dtype,
                   {positions(value.kind, type, value.extent), type.components, part.index}, out);
  else
    std::ranges::fill(out, kernel::to_word(input.number, type.dtype));
}

void Chunk::pointwise(const Value& value, Words out) const {
  std::array<const Word*, 3> operands{};
  for (std::size_t i = 0; i < value.operands.size(); ++i)
    operands[i] = spread(value.operands[i], value.extent, i).data();

  const DType dtype = kernel_.graph[value.operands.back()].dtype;
  if (value.kind == Kind::Apply) return kernel::compute(value.function, dtype, out, operands);
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = kernel::convert(operands[0][i], dtype, value.dtype);
}

void Chunk::product(const Value& value, Words out) const {
  std::ranges::fill(out, Word{.real = 0});
  for (std::size_t term = 0; term < value.operands.size(); ++term) {
    const kernel::ElementMatrix& matrix = kernel_.graph.matrix(value.matrices[term]);
    const Matrix& entries = *matrix.entries;
    const Words vectors = spread(value.operands[term], matrix.extent, 0);
    const FactoredMatrix& factored = plan_.matrices.at({value.matrices[term], value.extent});
    for (int part = 0; part < point_count(value.extent) / entries.rows; ++part)
      factored.multiply_add(&vectors[part * entries.columns * kLanes], &out[part * entries.rows * kLanes]);
  }
  round_to(value.dtype, out);
}

void Chunk::own_product(const Value& value, std::span<const Input> inputs, Words out) {
  const Words entries = at(plan_.scratch[1], Extent::Node);
  Value entry = kernel_.graph[value.operands[0]];
  std::ranges::fill(out, Word{.real = 0});
  for (int node = 0; node < element_.nodes; ++node)
    for (const Id vector : std::span(value.operands).subspan(1)) {
      load(entry, inputs, entries);
      ++entry.index;
      const Word* factors = &words(vector)[kernel_.graph[vector].extent == Extent::Node ? node * kLanes : 0];
      for (std::size_t i = 0; i < out.size(); ++i) out[i].real += entries[i].real * factors[i % kLanes].real;
    }
  round_to(value.dtype, out);
}

void Chunk::fold_points(const Value& value, Words out) const {
  const Words terms = spread(value.operands[0], value.folded(), 0);
  std::ranges::fill(out, kernel::neutral(value.function, value.dtype));
  for (std::size_t row = 0; row < terms.size(); row += kLanes)
    kernel::compute(value.function, value.dtype, out, {out.data(), &terms[row]});
}

void Chunk::store(const kernel::Kernel::Output& output, void* array) {
  const ArrayType& type = output.type;
  for (int c = 0; c < type.components; ++c)
    kernel::scatter(array, type.dtype, {positions(Kind::Part, type, type.extent), type.components, c},
                    spread(output.values[c], type.extent, 0));
}

Word* Chunk::reduce(const kernel::Kernel::Output& output, Word* partials) {
  const Words terms = at(plan_.scratch[1], kernel_.extent);
  const Word neutral = kernel::neutral(*output.reduction, output.type.dtype);
  for (const Id id : output.values) {
    const Words values = spread(id, kernel_.extent, 0);
    for (std::size_t i = 0; i < terms.size(); ++i)
      terms[i] = static_cast<int>(i % kLanes) < count_ ? values[i] : neutral;
    *partials++ = kernel::fold(*output.reduction, output.type.dtype, terms);
  }
  return partials;
}

}  // namespace opflow::host
