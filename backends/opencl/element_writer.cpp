#include <opflow/backends/opencl/element_writer.hpp>

#include <algorithm>

#include <opflow/backends/opencl/axis_products.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {

using Role = MemoryAccess::Role;

ElementWriter::ElementWriter(const KernelJob& job, const Layout& layout, const Plan& plan, Multiply multiply)
    : job_(job),
      layout_(job.kernel.extent == Extent::Uniform ? Layout{} : layout),
      plan_(job.kernel.extent == Extent::Uniform ? Plan{} : plan),
      multiply_(std::move(multiply)),
      generated_{.elements_per_group = team_.teams_per_group * layout_.lanes,
                 .joins_others = plan_.joins_groups},
      code_(team_.size * team_.teams_per_group),
      memory_(job, layout_, code_, generated_),
      values_(job.kernel, code_, layout_.lanes) {
  const Term first = memory_.parameter(Role::FirstElement);
  code_.when(code::apply(Function::GreaterEqual, {first, memory_.parameter(Role::EndElement)}),
             [&] { code_.add({code::Statement::Kind::Return}); });
  const Term item = code_.group_size() == 1 ? 0 : code::local_id();
  Term group = code::group_id();
  if (job.kernel.only_at) group = memory_.parameter(Role::Groups)[memory_.parameter(Role::FirstRow) + group];
  const int run = team_.size / team_.warps, runs = run * team_.teams_per_group;
  team_number_ = code_.let("team", (team_.warps == 1 ? item : item % runs) / run);
  bundle_ = code_.let("block", first / layout_.lanes + group * team_.teams_per_group + team_number_);
  member_ = code_.let("member", team_.warps == 1 ? item % run : item / runs * run + item % run);
  Term addressed = bundle_;
  if (kElementMultiple % generated_.elements_per_group != 0) {
    const Term end = memory_.parameter(Role::EndElement);
    has_bundle_ = code_.let("exists", bundle_ < end);
    addressed = code_.let("block", code::apply(Function::Min, {bundle_, end - 1}));
  }
  memory_.set_bundle(addressed);
  if (job.kernel.seldom) read_literals();

  for (const auto& [type, values, reduction] : job.kernel.outputs) {
    std::vector<Term>& totals = totals_.emplace_back();
    for (int c = 0; reduction && c < type.components; ++c)
      totals.push_back(code_.variable(
          "total", code::literal(kernel::neutral(*reduction, type.dtype), {type.dtype, layout_.lanes})));
  }
}

/// Formulas that differ only in their numbers then have the same source, and are built once.
void ElementWriter::read_literals() {
  constexpr std::size_t kMostLiterals = 32;  // They stay in registers.
  const kernel::Graph& graph = job_.kernel.graph;
  std::vector<Id> literals = graph.cone(job_.kernel.roots());
  std::erase_if(literals, [&](Id id) {
    return graph[id].kind != Kind::Constant || graph[id].dtype != job_.precision || graph.equals(id, 0) ||
           graph.equals(id, 1);
  });
  if (literals.empty() || literals.size() > kMostLiterals) return;
  const Term table = memory_.constants(
      mapped(literals, [&](Id id) { return kernel::to_double(graph[id].constant, job_.precision); }));
  for (int i = 0; i < std::ssize(literals); ++i)
    values_.define(literals[i], code_.let("literal", code::convert(table[i], real())));
}

int ElementWriter::planes(Extent extent) const {
  return team_.by_plane && degree_of(extent) ? points_along(extent, job_.element) : 1;
}

int ElementWriter::points_in_part(Extent extent) const {
  return point_count(extent, job_.element) / (on_faces(extent) ? job_.element.faces : planes(extent));
}

Rows ElementWriter::chunks_of_part(Extent extent) const {
  const int steps = divide_up(points_in_part(extent), on_faces(extent) && team_.by_face ? 1 : team_.size);
  if (!degree_of(extent)) return {extent, steps};
  const int chunks = divide_up(steps, plan_.chunk_steps);
  return {extent, round_up(divide_up(steps, chunks), team_.chunk_multiple), 0, chunks};
}

int ElementWriter::steps(Extent extent) const {
  const Rows part = chunks_of_part(extent);
  return (team_.by_face ? 1 : parts(extent)) * part.chunks * part.steps;
}

std::optional<int> ElementWriter::column(Extent extent, int step, int member) const {
  const int count = points_in_part(extent);
  if (on_faces(extent) && team_.by_face) return member * count + step;
  const Rows part = chunks_of_part(extent);
  const int steps = part.chunks * part.steps, within = step % steps * team_.size + member;
  return within < count ? std::optional(step / steps * count + within) : std::nullopt;
}

void ElementWriter::clear_products(const std::vector<Id>& products, int steps) {
  for (const Id product : products) {
    const Term sums = declare_product(product, steps);
    for (int step = 0; step < steps; ++step) code_.assign(sums[step], code::literal({}, real()));
  }
}

Term ElementWriter::declare_product(Id product, int steps) {
  return products_.insert_or_assign(product, code_.array("product", real(), steps)).first->second;
}

Values ElementWriter::at(const Values& outer, const Cursor& cursor, Held nearby) {
  const auto near = std::make_shared<const Held>(std::move(nearby));
  const auto read = [this, cursor, near](Id id) {
    if (near->contains(id)) return near->at(id)(cursor);
    if (held_.contains(id)) return held_.at(id)(cursor);
    const kernel::Value& value = job_.kernel.graph[id];
    if (value.kind == Kind::Fold) return folds_.at(id);
    return value.spans_element() ? products_.at(id)[cursor.row] : memory_.read(id, cursor);
  };
  return outer.reading(read, [this, near](Id id) { return near->contains(id) || held_.contains(id); });
}

Values ElementWriter::invariants(const std::vector<Id>& roots) {
  Values element = at(values_, {});
  element.compute_invariant(roots, Extent::Element);
  return element;
}

Values ElementWriter::on_face(const Values& element, const std::vector<Id>& roots, const Term& face) {
  Values values = at(element, {.face = face});
  for (const Id id : job_.kernel.graph.cone(roots))
    if (job_.kernel.graph[id].kind == Kind::Exterior) memory_.find_neighbours(id, face);
  values.compute_invariant(roots, Extent::Face);
  return values;
}

void ElementWriter::prefetch_inputs(bool for_outputs) {
  constexpr int kLineBytes = 128;
  const kernel::Kernel& kernel = job_.kernel;
  const std::vector<Id> used = kernel.graph.cone(kernel.roots());
  const std::vector<bool> only_for_outputs = kernel.overwritable();
  for (int input = 0; input < std::ssize(kernel.inputs); ++input) {
    const kernel::Value& array = kernel.graph[kernel.inputs[input]];
    if (!std::ranges::binary_search(used, kernel.inputs[input]) || array.extent == Extent::Uniform ||
        only_for_outputs[input] != for_outputs)
      continue;
    const auto [start, length] = memory_.bundle_of_input(input);
    const int line = kLineBytes / size_of(array.dtype);
    for (int first = 0; first < length; first += team_.size * line)
      memory_.prefetch(start + code::apply(Function::Min, {member_ * line + first, length - 1}));
  }
}

void ElementWriter::prefetch_next_inputs(const Term& part, int parts) {
  const kernel::Kernel& kernel = job_.kernel;
  const std::vector<bool> only_for_outputs = kernel.overwritable();
  for (const Id id : kernel.graph.cone(kernel.roots())) {
    const kernel::Value& array = kernel.graph[id];
    if (array.kind != Kind::Array || array.extent == Extent::Uniform) continue;
    const auto [start, length] = memory_.bundle_of_input(array.index);
    const int each = divide_up(length, parts);
    const Term first = code_.let("at", start + code::apply(Function::Min, {part * each, length - each}));
    for (int i = 0; i < each; ++i) memory_.prefetch(first + (only_for_outputs[array.index] ? i : i + length));
  }
}

void ElementWriter::prefetch_next_neighbours(const Term& part, int parts) {
  const kernel::Graph& graph = job_.kernel.graph;
  std::set<int> gathered;
  for (const Id id : graph.cone(job_.kernel.roots()))
    if (graph[id].kind == Kind::Exterior && on_faces(graph[id].extent)) gathered.insert(memory_.input_of(id));
  const int faces = layout_.lanes * job_.element.faces;
  for (const int input : gathered)
    code_.loop("i", part * faces / parts, (part + 1) * faces / parts, 1,
               [&](const Term& face) { memory_.prefetch_next_neighbour(input, face); });
}

Cursor ElementWriter::cursor_in_part(Extent extent, const Term& face, const Term& step) {
  const int count = points_in_part(extent);
  if (on_faces(extent) && team_.by_face) return {face * count + step, face, step, step, step};
  const Rows part = chunks_of_part(extent);
  const int steps = part.chunks * part.steps;
  const bool whole = steps * team_.size == count;
  const Term wanted = step * team_.size + member_;
  const Term i = code_.let("point", whole ? wanted : code::apply(Function::Min, {wanted, count - 1}));
  return {face * count + i,
          face,
          i,
          face_ ? step : face * steps + step,
          step,
          whole ? std::nullopt : std::optional(wanted < count)};
}

void ElementWriter::loop(const Values& outer, const std::vector<Id>& roots, int steps, Pace pace,
                         const std::function<Cursor(const Term&)>& cursor_at, const Visit& visit) {
  const Level read = products_under(job_.kernel.graph, roots);
  const bool reads_planes =
      !read.products.empty() && team_.by_plane && degree_of(job_.kernel.graph[read.products[0]].extent);
  if (!reads_planes && (!read.products.empty() || !read.own_products.empty()))
    pace = {unroll_rows(steps), false, pace.slow_first};

  const std::vector<Id> loads = pace.load_ahead && steps > 1 ? outer.loads(roots) : std::vector<Id>();
  const auto load = [&](const Term& step) {
    Values values = at(outer, cursor_at(step));
    values.compute(loads);
    return values;
  };
  std::map<Id, Term> ahead;
  if (!loads.empty())
    for (const Values first = load(0); const Id id : loads)
      ahead.emplace(id, code_.variable("ahead", first[id]));

  code_.loop("step", steps, pace.unroll, [&](const Term& step) {
    const Cursor cursor = cursor_at(step);
    Values values = at(outer, cursor);
    for (const auto& [id, variable] : ahead) values.define(id, code_.variable("v", variable));
    if (!loads.empty())
      for (const Values next = load(code_.let("next", code::apply(Function::Min, {step + 1, steps - 1})));
           const auto& [id, variable] : ahead)
        code_.assign(variable, next[id]);
    if (pace.slow_first) values.compute_slow(roots);
    values.compute(roots);
    visit(values, cursor);
  });
}

void ElementWriter::sweep_part(const Values& outer, Extent extent, const Term& face,
                               const std::vector<Id>& roots, const Pace& pace, const Visit& visit) {
  Rows rows = chunks_of_part(extent);
  if (!degree_of(extent))
    return loop(
        outer, roots, rows.steps, pace, [&](const Term& step) { return cursor_in_part(extent, face, step); },
        visit);

  const Level interpolated = products_under(job_.kernel.graph, roots);
  code_.loop("chunk", rows.chunks, 1, [&](const Term& chunk) {
    rows.chunk = team_.by_plane ? face : chunk;
    if (on_faces(extent)) face_ = face;
    if (!interpolated.products.empty()) multiply_(interpolated, rows);
    face_.reset();
    const auto cursor_at = [&](const Term& step) {
      Cursor cursor = cursor_in_part(extent, face, chunk * rows.steps + step);
      cursor.row = step;
      return cursor;
    };
    loop(outer, roots, rows.steps, pace, cursor_at, visit);
  });
}

void ElementWriter::over_faces(int faces, const std::vector<Id>& roots,
                               const std::function<void(const Values&, const Term&)>& body) {
  code_.block([&] {
    const Values element = invariants(roots);
    const auto enter = [&](const Term& face) { body(on_face(element, roots, face), face); };
    if (face_) return enter(*face_);
    team_.by_face ? enter(member_) : code_.loop("face", faces, 1, enter);
  });
}

void ElementWriter::sweep(Extent extent, const std::vector<Id>& roots, const Pace& pace, const Visit& visit,
                          const std::function<void(const Term&)>& after_part) {
  if (roots.empty()) return;
  const auto enter = [&](const Values& outer, const Term& part) {
    sweep_part(outer, extent, part, roots, pace, visit);
    if (after_part) after_part(part);
  };
  if (on_faces(extent)) return over_faces(job_.element.faces, roots, enter);
  code_.block([&] {
    const Values element = invariants(roots);
    if (planes(extent) == 1) return enter(element, 0);
    code_.loop("plane", planes(extent), 1, [&](const Term& plane) { enter(element, plane); });
  });
}

void ElementWriter::sweep_faces(int faces, const std::vector<Id>& roots, const Pace& pace,
                                const Visit& visit) {
  over_faces(faces, roots, [&](const Values& on_face, const Term& face) {
    sweep_part(on_face, Extent::FaceNode, face, roots, pace, visit);
  });
}

void ElementWriter::compute(const std::vector<Level>& levels, const Rows& rows) {
  for (const Level& level : levels) {
    if (!level.products.empty()) multiply_(level, rows);
    if (!level.own_products.empty()) multiply_own(level);
    std::map<Extent, std::vector<Id>> by_extent;
    for (const Id id : level.folds) by_extent[job_.kernel.graph[id].folded()].push_back(id);
    for (const auto& [extent, folds] : by_extent) fold(extent, folds);
  }
}

}  // namespace opflow::opencl
