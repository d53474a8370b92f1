#include <opflow/backends/host/chunk.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::host {

using kernel::Extent;
using kernel::Kind;
using kernel::Value;

namespace {

bool reads_memory(const Value& value) { return value.kind == Kind::Part || value.is_trace(); }

}  // namespace

std::vector<Step> plan_steps(const kernel::Kernel& kernel) {
  const kernel::Graph& graph = kernel.graph;
  const std::vector<Id> roots = kernel.roots();
  std::vector<Step> steps;
  for (const Id id : graph.cone(roots, [&](Id id) { return reads_memory(graph[id]); }))
    steps.push_back({id, {}});

  std::vector<bool> used_later(graph.size());
  for (const Id root : roots) used_later[root] = true;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (reads_memory(graph[step->value])) continue;
    for (const Id operand : graph[step->value].operands) {
      if (!used_later[operand]) step->last_uses.push_back(operand);
      used_later[operand] = true;
    }
  }
  return steps;
}

Word fold(Function f, DType dtype, std::span<Word> terms) {
  if (terms.empty()) return kernel::neutral(f, dtype);
  for (std::size_t size = terms.size(); size > 1; size -= size / 2)
    kernel::compute(f, dtype, terms.first(size / 2), {terms.data(), &terms[size - size / 2]});
  return terms[0];
}

template <class Entry>
Chunk::Words Chunk::tabulate(Extent extent, Entry entry) const {
  const int places = points(extent);
  Words words(static_cast<std::size_t>(count_) * places);
  for (int e = 0; e < count_; ++e)
    for (int place = 0; place < places; ++place) words[e * places + place] = entry(e, place);
  return words;
}

const Chunk::Words& Chunk::spread(Id id, Extent extent, Words& scratch) const {
  const Words& words = values_[id];
  const int places = points(kernel_.graph[id].extent), repeats = points(extent) / places;
  if (repeats == 1) return words;
  scratch.resize(words.size() * repeats);
  for (std::size_t i = 0; i < words.size(); ++i) std::fill_n(&scratch[i * repeats], repeats, words[i]);
  return scratch;
}

void Chunk::compute(const std::vector<Step>& steps) {
  for (const auto& [id, last_uses] : steps) {
    values_[id] = evaluate(kernel_.graph[id]);
    for (const Id dead : last_uses) values_[dead] = Words();
  }
}

Chunk::Words Chunk::evaluate(const Value& value) const {
  switch (value.kind) {
    case Kind::Constant: return Words(count_, value.constant);
    case Kind::Part:
    case Kind::Interior:
    case Kind::Exterior: return load(value);
    case Kind::Apply:
    case Kind::Convert: return pointwise(value);
    case Kind::Product: return product(value);
    case Kind::Table: {
      const Matrix& table = *kernel_.graph.matrix(value.matrices[0]).entries;
      return tabulate(value.extent, [&](int, int place) {
        return kernel::to_word(table(place, value.index), value.dtype);
      });
    }
    case Kind::AtFace:
      return tabulate(value.extent, [&](int e, int) {
        return values_[value.operands[0]][e * space_.element.faces + value.index];
      });
    default: unreachable();
  }
}

Chunk::Words Chunk::load(const Value& value) const {
  const Value& part = value.is_trace() ? kernel_.graph[value.operands[0]] : value;
  const ArrayType& type = kernel_.graph.definition(part.operands[0]).type;
  const Input& input = inputs_[kernel_.graph[part.operands[0]].index];
  if (type.extent == Extent::Uniform)
    return Words(count_, input.memory ? kernel::load(input.memory, part.index, type.dtype)
                                      : kernel::to_word(input.number, type.dtype));

  const int stored = points(type.extent);
  const auto at = [&](std::int64_t element, int place) {
    return kernel::load(input.memory, (element * stored + place) * type.components + part.index, type.dtype);
  };
  if (!value.is_trace())
    return tabulate(value.extent, [&](int e, int place) { return at(first_ + e, place); });

  const ReferenceElement& reference = space_.element;
  const std::span<const Link> links = space_.mesh.links().subspan(first_ * reference.faces);
  const int per_face = points(value.extent) / reference.faces;
  return tabulate(value.extent, [&](int e, int place) {
    const int face = place / per_face, i = place % per_face;
    if (value.kind == Kind::Interior) return at(first_ + e, stored == 1 ? 0 : reference.face_nodes[face][i]);
    const Link link = links[e * reference.faces + face];
    return at(link.element,
              stored == 1
                  ? 0
                  : reference.neighbour_nodes[link.face * reference.orientations + link.orientation][i]);
  });
}

Chunk::Words Chunk::pointwise(const Value& value) const {
  std::array<Words, 3> scratch;
  std::array<const Word*, 3> operands{};
  for (std::size_t i = 0; i < value.operands.size(); ++i)
    operands[i] = spread(value.operands[i], value.extent, scratch[i]).data();

  const DType dtype = kernel_.graph[value.operands.back()].dtype;
  Words result(static_cast<std::size_t>(count_) * points(value.extent));
  if (value.kind == Kind::Apply)
    kernel::compute(value.function, dtype, result, operands);
  else
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = kernel::convert(operands[0][i], dtype, value.dtype);
  return result;
}

Chunk::Words Chunk::product(const Value& value) const {
  Words sums(static_cast<std::size_t>(count_) * space_.element.nodes, Word{.real = 0}), scratch;
  for (std::size_t term = 0; term < value.operands.size(); ++term) {
    const auto& [name, extent, entries] = kernel_.graph.matrix(value.matrices[term]);
    const Matrix& matrix = *entries;
    const Words& vectors = spread(value.operands[term], extent, scratch);
    for (int e = 0; e < count_; ++e)
      for (int row = 0; row < matrix.rows; ++row) {
        double sum = 0;
        for (int column = 0; column < matrix.columns; ++column)
          sum += matrix(row, column) * vectors[e * matrix.columns + column].real;
        sums[e * matrix.rows + row].real += sum;
      }
  }
  if (value.dtype == DType::Float32)
    for (Word& sum : sums) sum.real = static_cast<float>(sum.real);
  return sums;
}

void Chunk::store(const kernel::Kernel::Output& output, void* memory) const {
  const auto& [dtype, extent, components] = output.type;
  Words scratch;
  for (int c = 0; c < components; ++c) {
    const Words& words = spread(output.values[c], extent, scratch);
    for (std::size_t i = 0; i < words.size(); ++i)
      kernel::store(memory, (first_ * points(extent) + i) * components + c, dtype, words[i]);
  }
}

void Chunk::reduce(const kernel::Kernel::Output& output, std::vector<Word>& partials) const {
  for (const Id id : output.values) {
    Words scratch, terms = spread(id, kernel_.extent, scratch);
    partials.push_back(fold(*output.reduction, output.type.dtype, terms));
  }
}

}  // namespace opflow::host
