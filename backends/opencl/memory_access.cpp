#include <opflow/backends/opencl/memory_access.hpp>

#include <algorithm>

#include <opflow/core/kernel/neighbour_points.hpp>

namespace opflow::opencl {
namespace {

using code::Memory;
using kernel::Value;

constexpr int kLineBytes = 64;
constexpr int kCachedBundles = 16;

Term wide(const Term& index) { return code::convert(index, {DType::Int64}); }

bool can_meet(ElementShape a, ElementShape b) {
  for (int i = 0; i < a.faces(); ++i)
    for (int j = 0; j < b.faces(); ++j)
      if (a.face(i) == b.face(j)) return true;
  return false;
}

}  // namespace

code::Type MemoryAccess::pointer_to(const ArrayType& type, Memory memory) const {
  return {code::storage_of(type.dtype), type.extent == Extent::Uniform ? 1 : layout_.lanes, memory};
}

code::Type MemoryAccess::parameter_type(Role role, int position) const {
  switch (role) {
    case Role::Input:
      if (job_.kernel.graph.definition(job_.kernel.inputs[position]).source == kernel::Source::Number)
        return {input_type(position).dtype};
      return pointer_to(input_type(position), Memory::GlobalReadOnly);
    case Role::Output:
    case Role::Partials: return pointer_to(job_.kernel.outputs[position].type, Memory::Global);

    case Role::Constants: return {job_.precision, 1, Memory::GlobalReadOnly};
    case Role::Links:
    case Role::Pages:
    case Role::Indices:
    case Role::Groups: return {DType::Int32, 1, Memory::GlobalReadOnly};
    default: return {DType::Int32};
  }
}

Term MemoryAccess::parameter(Role role, int position) {
  // One pointer serves an output and the input that it overwrites, which keeps `restrict` true.
  if (const auto heir = std::ranges::find(job_.replaces, position);
      role == Role::Input && heir != job_.replaces.end())
    return parameter(Role::Output, static_cast<int>(heir - job_.replaces.begin()));

  if (!parameters_.contains({role, position})) {
    constexpr std::array kNames{"in",    "out", "partials", "links", "constants", "indices", "groups",
                                "first", "end", "row",      "slots", "curved",    "pages"};
    parameters_.emplace(std::pair(role, position),
                        code_.parameter(kNames.at(static_cast<int>(role)), parameter_type(role, position)));
    generated_.parameters.push_back({role, position});
  }
  return parameters_.at({role, position});
}

Term MemoryAccess::constants(const std::vector<double>& values) {
  std::vector<double>& all = generated_.constants;
  constexpr int kCacheLine = 32;
  const int start = round_up(static_cast<int>(all.size()), kCacheLine);
  all.resize(start);
  all.insert(all.end(), values.begin(), values.end());
  return parameter(Role::Constants) + start;
}

Term MemoryAccess::indices(const std::vector<int>& values) {
  const int start = static_cast<int>(generated_.indices.size());
  generated_.indices.insert(generated_.indices.end(), values.begin(), values.end());
  return parameter(Role::Indices) + start;
}

int MemoryAccess::input_of(Id id) const {
  const kernel::Graph& graph = job_.kernel.graph;
  while (graph[id].kind != Kind::Array) id = graph[id].operands[0];
  return graph[id].index;
}

Term MemoryAccess::segment_start(const ArrayType& type, int block) {
  Term start = 0;
  for (int b = 0; b < block; ++b) {
    if (!type.has(b, false) && !type.has(b, true)) continue;
    const Term slots = parameter(type.has(b, false) ? Role::Slots : Role::CurvedSlots, b);
    start = start + wide(slots / layout_.lanes) * ArrayLayout(layout_, type, *job_.elements[b]).stride();
  }
  return start;
}

Term MemoryAccess::bundle_start(const Term& array, const ArrayType& type, const Term& bundle) {
  if (type.extent == Extent::Uniform) return array;
  return array + segment_start(type, job_.block) + wide(bundle) * layout_of(type).stride();
}

std::pair<Term, int> MemoryAccess::bundle_of_input(int input) {
  const ArrayType& type = input_type(input);
  const Term array = parameter(Role::Input, input);
  const int stride = layout_of(type).stride(), in_page = kPageElements / layout_.lanes;
  const Term start =
      type.support ? array + (parameter(Role::Pages, input)[bundle_ / in_page] + bundle_ % in_page * stride)
                   : bundle_start(array, type, bundle_);
  return {code_.share("own", start), stride};
}

Term MemoryAccess::link(const Term& face, int lane) {
  const int faces = job_.element.faces;
  const Term links = code_.share("own", parameter(Role::Links) + wide(bundle_) * (layout_.lanes * faces));
  return code_.share("link", links[face + lane * faces]);
}

Term MemoryAccess::by_neighbour(const Term& link, const ArrayType& type,
                                const std::function<Term(int, const ArrayLayout&)>& of) {
  std::optional<Term> chosen;
  for (int b = 0; b < std::ssize(job_.elements); ++b) {
    if (!can_meet(job_.element.shape, job_.elements[b]->shape)) continue;
    const Term value = of(b, ArrayLayout(layout_, type, *job_.elements[b]));
    chosen = !chosen ? value
                     : code::apply(Function::Where,
                                   {code_.share("row", link % rows_.count) < rows_.first[b], *chosen, value});
  }
  return *chosen;
}

Term MemoryAccess::neighbour_bundle_start(int input, const Term& link, const Term& bundle) {
  const ArrayType& type = input_type(input);
  const Term array = parameter(Role::Input, input);
  if (type.extent == Extent::Uniform) return array;
  return array +
         by_neighbour(link, type, [&](int b, const ArrayLayout&) { return wide(segment_start(type, b)); }) +
         wide(bundle) *
             by_neighbour(link, type, [](int, const ArrayLayout& other) { return other.stride(); });
}

std::pair<Term, ArrayLayout::Run> MemoryAccess::neighbour_run(int input, int component, const Term& face,
                                                              int lane) {
  const ArrayType& type = input_type(input);
  const Term behind = link(face, lane), element = code_.share("neighbour", behind / rows_.count);
  const Term bundle = neighbour_bundle_start(input, behind, element / layout_.lanes);
  const Term start = code_.share("other", code::with_width(bundle, 1) + element % layout_.lanes);
  ArrayLayout::Run run = layout_of(type).run_of(component);
  if (job_.elements.size() == 1 || run.offset == 0) return {start, run};
  // A run's offset follows from the number of points, so in a mixture it depends on the neighbour.
  run.offset = 0;
  const auto offset = [&](int, const ArrayLayout& other) { return other.run_of(component).offset; };
  return {code_.share("other", start + by_neighbour(behind, type, offset)), run};
}

Term MemoryAccess::face_point(Extent stored, const Term& row, const Term& point_on_face) {
  const int count = point_count(kernel::trace_extent(stored), job_.element) / job_.element.faces;
  if (!face_points_.contains(stored)) {
    std::vector<int> all;
    for (const ReferenceElement* element : job_.elements)
      for (const std::vector<int>& points : kernel::neighbour_points(stored, job_.element, *element))
        all.insert(all.end(), points.begin(), points.end());
    face_points_.emplace(stored, indices(all));
  }
  const Term points = code_.share("nodes", face_points_.at(stored) + row * count);
  return code_.share("node", points[stored == Extent::Face ? 0 : point_on_face]);
}

void MemoryAccess::find_neighbours(Id id, const Term& face) {
  const kernel::Graph& graph = job_.kernel.graph;
  for (int lane = 0; lane < layout_.lanes; ++lane)
    neighbour_run(input_of(id), graph[graph[id].operands[0]].index, face, lane);
}

void MemoryAccess::prefetch_next_neighbour(int input, const Term& face) {
  const ArrayType& type = input_type(input);
  const Term last = code_.share("last", (parameter(Role::EndElement) + -1) / layout_.lanes);
  const Term bundle = code_.share("block", code::apply(Function::Min, {bundle_ + 1, last}));
  const Term link = code_.let(
      "link", parameter(Role::Links)[wide(bundle) * (layout_.lanes * job_.element.faces) + wide(face)]);
  const Term other = code_.let("block", link / (rows_.count * layout_.lanes));
  // The bundles just before it will still be in the cache.
  const Term behind = code::convert(bundle + other * -1, {DType::UInt32});
  code_.when(code::convert(kCachedBundles, {DType::UInt32}) < behind, [&] {
    const Term start = code_.let("other", neighbour_bundle_start(input, link, other));
    const int count = point_count(kernel::trace_extent(type.extent), job_.element) / job_.element.faces;
    code_.loop("i", count, 1, [&](const Term& i) {
      const Term at =
          code_.let("at", start + face_point(type.extent, link % rows_.count, i) * type.components);
      for (int c = 0; c < type.components;
           c += std::max(kLineBytes / (layout_.lanes * size_of(type.dtype)), 1))
        prefetch(at + c);
    });
  });
}

Term MemoryAccess::bundle_of_output(int output) {
  return code_.share(
      "own", bundle_start(parameter(Role::Output, output), job_.kernel.outputs[output].type, bundle_));
}

Term MemoryAccess::entry(const Term& start, const ArrayType& type, const ArrayLayout::Run& run,
                         const Term& point, int component, int lanes_apart) {
  const int width = layout_of(type).access_width(run), within_run = component - run.first;
  const Term at = code_.share("at", start + point * (run.length * lanes_apart));
  if (width == 1) return at[(run.offset + within_run) * lanes_apart];
  return code::lane(code_.share("entries", code::with_width(at, width)[(run.offset + within_run) / width]),
                    within_run % width);
}

Term MemoryAccess::read_exterior(int input, int component, const Cursor& cursor) {
  const ArrayType& type = input_type(input);
  std::vector<Term> lanes;
  for (int lane = 0; lane < layout_.lanes; ++lane) {
    const Term point =
        type.extent == Extent::Element
            ? 0
            : face_point(type.extent, link(cursor.face, lane) % rows_.count, cursor.node_on_face);
    const auto [start, run] = neighbour_run(input, component, cursor.face, lane);
    lanes.push_back(entry(start, type, run, point, component, layout_.lanes));
  }
  return code::vector(std::move(lanes));
}

Term MemoryAccess::read_table(const Value& table, const Term& point) {
  const Matrix& entries = *job_.kernel.graph.matrix(table.matrices[0]).entries;
  if (!tables_.contains(table.matrices[0])) {
    std::vector<double> padded = entries.values;
    padded.resize(static_cast<std::size_t>(round_up(entries.rows, layout_.node_multiple)) * entries.columns);
    tables_.emplace(table.matrices[0], constants(padded));
  }
  return tables_.at(table.matrices[0])[point * entries.columns + table.index];
}

Term MemoryAccess::read(Id id, const Cursor& cursor) {
  const kernel::Graph& graph = job_.kernel.graph;
  const Value& value = graph[id];
  if (value.kind == Kind::Table) return read_table(value, cursor.point);
  const auto own_node = [&] {
    return face_point(Extent::Node, cursor.face * job_.element.orientations + rows_.first[job_.block],
                      cursor.node_on_face);
  };
  if (value.kind == Kind::Interior && held_.contains(value.operands[0]))
    return held_.at(value.operands[0])[own_node()];

  const Value& part = value.kind == Kind::Part ? value : graph[value.operands[0]];
  const int input = input_of(id);
  if (const Term array = parameter(Role::Input, input); !array->type.pointer) return array;
  if (value.kind == Kind::Exterior) return read_exterior(input, part.index, cursor);

  Term point = cursor.point;
  if (within(part.extent, Extent::Element)) point = 0;
  if (part.extent == Extent::Face) point = cursor.face;
  if (value.kind == Kind::At) point = value.index;
  if (value.kind == Kind::Interior) point = own_node();
  const ArrayType& type = input_type(input);
  return entry(bundle_of_input(input).first, type, layout_of(type).run_of(part.index), point, part.index);
}

Term MemoryAccess::read_behind(Id part, const Term& further, const Term& point) {
  const int input = input_of(part);
  const Term component = code_.share("component", further + job_.kernel.graph[part].index);
  return bundle_of_input(input).first[layout_of(input_type(input)).offset(point, component)];
}

bool MemoryAccess::streams(int output) const {
  const ArrayType& type = job_.kernel.outputs[output].type;
  // A CPU has in its cache what it writes over.
  const bool is_cached = layout_.lanes > 1 && job_.replaces[output] >= 0;
  return layout_.streams && !is_cached && type.extent == Extent::Node && is_real(type.dtype);
}

void MemoryAccess::write(int output, const Cursor& cursor, const std::vector<Term>& components) {
  const ArrayType& type = job_.kernel.outputs[output].type;
  const ArrayLayout layout = layout_of(type);
  const Term start = bundle_of_output(output);
  for (int c = 0; c < type.components;) {
    const ArrayLayout::Run run = layout.run_of(c);
    const int width = layout.access_width(run), offset = (run.offset + c - run.first) / width;
    std::vector<Term> stored;
    stored.reserve(width);
    for (int i = 0; i < width; ++i)
      stored.push_back(code::convert(components[c++], {start->type.dtype, start->type.width}));
    const Term at = code_.share("at", start + cursor.point * run.length);
    const Term pointer = width == 1 ? at : code::with_width(at, width);
    const Term value = code::vector(std::move(stored));
    if (streams(output))
      code_.add({code::Statement::Kind::Stream, {pointer + offset, value}});
    else
      code_.assign(pointer[offset], value);
  }
}

}  // namespace opflow::opencl
