#include <opflow/backends/opencl/element_writer.hpp>

#include <algorithm>

namespace opflow::opencl {

namespace {

using Role = MemoryAccess::Role;

std::vector<int> distinct(const std::vector<ProductTerm>& terms, int ProductTerm::* member) {
  std::vector<int> found;
  for (const ProductTerm& term : terms)
    if (std::ranges::count(found, term.*member) == 0) found.push_back(term.*member);
  return found;
}

}  // namespace

std::vector<Level> product_levels(const kernel::Kernel& kernel) {
  const kernel::Graph& graph = kernel.graph;
  std::vector<Level> levels;
  std::vector<std::size_t> depth(graph.size());
  for (const Id id : graph.cone(kernel.roots())) {
    const kernel::Value& value = graph[id];
    for (const Id operand : value.operands) depth[id] = std::max(depth[id], depth[operand]);
    if (value.kind != Kind::Product) continue;
    levels.resize(std::max(levels.size(), ++depth[id]));
    Level& level = levels[depth[id] - 1];
    level.products.push_back(id);
    for (std::size_t i = 0; i < value.operands.size(); ++i)
      (graph.matrix(value.matrices[i]).extent == Extent::Node ? level.on_nodes : level.on_faces)
          .push_back({id, value.matrices[i], value.operands[i]});
  }
  return levels;
}

int count_products(const std::vector<Level>& levels) {
  int count = 0;
  for (const Level& level : levels) count += static_cast<int>(level.products.size());
  return count;
}

std::vector<Id> operands_of(const std::vector<ProductTerm>& terms) {
  return distinct(terms, &ProductTerm::operand);
}
std::vector<int> matrices_of(const std::vector<ProductTerm>& terms) {
  return distinct(terms, &ProductTerm::matrix);
}

ElementWriter::ElementWriter(const KernelJob& job, const Layout& layout, const Team& team)
    : job_(job),
      layout_(job.kernel.extent == Extent::Uniform ? Layout{} : layout),
      team_(job.kernel.extent == Extent::Uniform ? Team{} : team),
      generated_{.elements_per_group = team_.teams_per_group * layout_.lanes},
      code_(team_.size * team_.teams_per_group),
      memory_(job, layout_, code_, generated_),
      values_(job.kernel, code_, layout_.lanes) {
  const Term first = memory_.parameter(Role::FirstElement);
  code_.when(code::apply(Function::GreaterEqual, {first, memory_.parameter(Role::EndElement)}),
             [&] { code_.add({code::Statement::Kind::Return}); });
  const Term item = code_.group_size() == 1 ? 0 : code::local_id();
  block_ = code_.let("block",
                     first / layout_.lanes + code::group_id() * team_.teams_per_group + item / team_.size);
  member_ = code_.let("member", item % team_.size);
  memory_.set_block(block_);

  for (const auto& [type, values, reduction] : job.kernel.outputs) {
    std::vector<Term>& totals = totals_.emplace_back();
    for (int c = 0; reduction && c < type.components; ++c)
      totals.push_back(code_.variable(
          "total", code::literal(kernel::neutral(*reduction, type.dtype), {type.dtype, layout_.lanes})));
  }
}

std::optional<int> ElementWriter::column(Extent extent, int step, int member) const {
  const bool nodes = extent == Extent::Node;
  if (!nodes && team_.by_face) return member * job_.element.nodes_per_face + step;
  const int count = nodes ? job_.element.nodes : job_.element.nodes_per_face,
            steps = nodes ? node_steps() : steps_per_face();
  const int within = step % steps * team_.size + member;
  return within < count ? std::optional(step / steps * count + within) : std::nullopt;
}

void ElementWriter::clear_products(const Level& level, int steps) {
  for (const Id product : level.products) {
    const Term sums = declare_product(product, steps);
    for (int step = 0; step < steps; ++step) code_.assign(sums[step], code::literal({}, real()));
  }
}

Term ElementWriter::declare_product(Id product, int steps) {
  return products_.insert_or_assign(product, code_.array("product", real(), steps)).first->second;
}

Values ElementWriter::at(const Values& outer, const Site& site, const Term& step) {
  return outer.reading([this, site, step](Id id) {
    return job_.kernel.graph[id].kind == Kind::Product ? products_.at(id)[step] : memory_.read(id, site);
  });
}

Term ElementWriter::place(const Term& step, int count, int steps) {
  const Term wanted = step * team_.size + member_;
  return code_.let("place",
                   steps * team_.size > count ? code::apply(Function::Min, {wanted, count - 1}) : wanted);
}

void ElementWriter::sweep(const Values& outer, const std::vector<Id>& roots, int steps, const Pace& pace,
                          const std::function<Site(const Term&)>& site_of, const Visit& visit) {
  const std::vector<Id> loads = pace.load_ahead && steps > 1 ? outer.loads(roots) : std::vector<Id>();
  const auto load = [&](const Term& step) {
    Values values = at(outer, site_of(step), step);
    values.compute(loads);
    return values;
  };
  std::map<Id, Term> ahead;
  if (!loads.empty())
    for (const Values first = load(0); const Id id : loads)
      ahead.emplace(id, code_.variable("ahead", first[id]));

  code_.loop("step", steps, pace.unroll, [&](const Term& step) {
    Values values = at(outer, site_of(step), step);
    for (const auto& [id, variable] : ahead) values.define(id, code_.variable("v", variable));
    if (!loads.empty())
      for (const Values next = load(code_.let("next", code::apply(Function::Min, {step + 1, steps - 1})));
           const auto& [id, variable] : ahead)
        code_.assign(variable, next[id]);
    if (pace.slow_first) values.compute_slow(roots);
    values.compute(roots);
    visit(values, step);
  });
}

void ElementWriter::sweep_nodes(const std::vector<Id>& roots, const Pace& pace, const Visit& visit) {
  if (roots.empty()) return;
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(roots, Extent::Element);
    sweep(
        element, roots, node_steps(), pace,
        [&](const Term& step) { return Site{place(step, job_.element.nodes, node_steps())}; }, visit);
  });
}

void ElementWriter::over_faces(const std::vector<Id>& roots,
                               const std::function<void(const Values&, const Term&)>& body) {
  const kernel::Graph& graph = job_.kernel.graph;
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(roots, Extent::Element);
    const auto enter = [&](const Term& face) {
      Values on_face = at(element, {.face = face}, 0);
      for (const Id id : graph.cone(roots))
        if (graph[id].kind == Kind::Exterior) memory_.find_neighbours(id, face);
      on_face.compute_invariant(roots, Extent::Face);
      body(on_face, face);
    };
    team_.by_face ? enter(member_) : code_.loop("face", job_.element.faces, 1, enter);
  });
}

void ElementWriter::sweep_faces(const std::vector<Id>& roots, const Pace& pace, const Visit& visit) {
  if (roots.empty()) return;
  const int count = job_.element.nodes_per_face, steps = team_.by_face ? count : steps_per_face();
  over_faces(roots, [&](const Values& on_face, const Term& face) {
    const auto site_of = [&](const Term& step) {
      const Term i = team_.by_face ? step : place(step, count, steps);
      return Site{face * count + i, face, i};
    };
    sweep(on_face, roots, steps, pace, site_of, [&](const Values& values, const Term& step) {
      visit(values, team_.by_face ? step : face * steps + step);
    });
  });
}

/// `counts` says whether the place exists, if it may not.
void ElementWriter::write_place(const Values& values, const Site& site, const std::optional<Term>& counts) {
  for (int out = 0; out < std::ssize(totals_); ++out) {
    const kernel::Kernel::Output& output = job_.kernel.outputs[out];
    std::vector<Term> components;
    components.reserve(output.values.size());
    for (const Id id : output.values) components.push_back(values[id]);
    if (!output.reduction) memory_.write(out, site, components);
    for (std::size_t c = 0; c < totals_[out].size(); ++c) {
      const Term &total = totals_[out][c], combined = code::apply(*output.reduction, {total, components[c]});
      code_.assign(total, counts ? code::apply(Function::Where, {*counts, combined, total}) : combined);
    }
  }
}

/// All reads come before the first write, since an output may overwrite an input.
void ElementWriter::write_if(const std::optional<Term>& exists, Values values, const Site& site) {
  const auto write = [&] {
    values.compute(job_.kernel.roots());
    write_place(values, site, std::nullopt);
  };
  exists ? code_.when(*exists, write) : write();
}

/// A GPU's compiler moves no load above a store, so each step would wait for memory in turn. Here a
/// batch of steps waits once. The padding of the arrays spares the last step a branch.
void ElementWriter::write_batches(const Values& element, int first_step, int steps) {
  const int count = job_.element.nodes, stored = round_up(count, layout_.node_multiple);
  const int unguarded = std::clamp(stored / team_.size - first_step, 0, steps);
  const int batches = divide_up(unguarded, team_.batch);
  const auto site_of = [&](int step) { return Site{member_ + (first_step + step) * team_.size}; };
  for (int batch = 0; batch < batches; ++batch) {
    std::map<int, Values> computed;
    for (int step = unguarded * batch / batches; step < unguarded * (batch + 1) / batches; ++step)
      computed.emplace(step, at(element, site_of(step), step)).first->second.compute(job_.kernel.roots());
    for (const auto& [step, values] : computed) {
      const bool whole = (first_step + step + 1) * team_.size <= count;
      write_place(values, site_of(step), whole ? std::nullopt : std::optional(site_of(step).place < count));
    }
  }
  for (int step = unguarded; step < steps; ++step)
    write_if(site_of(step).place < count, at(element, site_of(step), step), site_of(step));
}

void ElementWriter::write_outputs(int first_step, int steps) {
  const int count = points(job_.kernel.extent, job_.element);
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(job_.kernel.roots(), count == 1 ? Extent::Uniform : Extent::Element);
    if (team_.in_registers && !products_.empty()) return write_batches(element, first_step, steps);
    code_.loop("step", steps, 1, [&](const Term& step) {
      const Site site{code_.let("place", (step + first_step) * team_.size + member_)};
      const bool whole = (first_step + steps) * team_.size <= count;
      write_if(whole ? std::nullopt : std::optional(site.place < count), at(element, site, step), site);
    });
  });
}

void ElementWriter::write_outputs() {
  if (job_.kernel.extent != Extent::FaceNode)
    return write_outputs(0, divide_up(points(job_.kernel.extent, job_.element), team_.size));
  const int count = job_.element.nodes_per_face;
  over_faces(job_.kernel.roots(), [&](const Values& on_face, const Term& face) {
    code_.loop("step", steps_per_face(), 1, [&](const Term& step) {
      const Term i = code_.let("place", step * team_.size + member_);
      const Site site{face * count + i, face, i};
      write_if(count % team_.size == 0 ? std::nullopt : std::optional(i < count), at(on_face, site, 0), site);
    });
  });
}

void ElementWriter::finish_reduction(int out, GroupReducer& reduce_group) {
  const auto& [type, values, reduction] = job_.kernel.outputs[out];
  std::vector<Term> elements;
  elements.reserve(layout_.lanes);
  for (int lane = 0; lane < layout_.lanes; ++lane) elements.push_back(block_ * layout_.lanes + lane);
  const Term end = code::convert(memory_.parameter(Role::EndElement), {DType::Int32, layout_.lanes});
  const Term counts = code_.share("counts", code::vector(elements) < end);
  const kernel::Word neutral = kernel::neutral(*reduction, type.dtype);

  for (int c = 0; c < type.components; ++c) {
    const Term total =
        code_.let("v", code::apply(Function::Where,
                                   {counts, totals_[out][c], code::literal(neutral, totals_[out][c]->type)}));
    if (is_flag(*reduction)) {
      const Term found = neutral.integer ? code::apply(Function::Not, {total}) : total;
      code_.when(code::any_lane(found),
                 [&] { code_.assign(memory_.parameter(Role::Output, out)[c], neutral.integer ? 0 : 1); });
      continue;
    }
    const Term partial = reduce_group(*reduction, total);
    const Term group =
        memory_.parameter(Role::FirstElement) / generated_.elements_per_group + code::group_id();
    const Term partials = memory_.parameter(Role::Partials, out);
    code_.when(code::local_id() < 1, [&] {
      code_.assign(partials[code::convert(group, {DType::Int64}) * type.components + c], partial);
    });
  }
}

GeneratedKernel ElementWriter::finish() {
  GroupReducer reduce_group(code_);
  for (int out = 0; out < std::ssize(totals_); ++out)
    if (!totals_[out].empty()) finish_reduction(out, reduce_group);
  generated_.procedure = code_.finish();
  return std::move(generated_);
}

}  // namespace opflow::opencl
