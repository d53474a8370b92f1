#include <opflow/backends/opencl/element_writer.hpp>

#include <algorithm>

#include <opflow/backends/opencl/reductions.hpp>

namespace opflow::opencl {

using Role = MemoryAccess::Role;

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

std::vector<Id> operands_of(const std::vector<ProductTerm>& terms) {
  std::vector<Id> operands;
  for (const ProductTerm& term : terms)
    if (std::ranges::count(operands, term.operand) == 0) operands.push_back(term.operand);
  return operands;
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
  const int count = nodes ? job_.element.nodes : job_.element.nodes_per_face,
            steps = nodes ? node_steps() : steps_per_face();
  const int within = step % steps * team_.size + member;
  return within < count ? std::optional(step / steps * count + within) : std::nullopt;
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

void ElementWriter::sweep_nodes(const std::vector<Id>& roots, int unroll, const Visit& visit) {
  if (roots.empty()) return;
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(roots, Extent::Element);
    code_.loop("step", node_steps(), unroll, [&](const Term& step) {
      Values node = at(element, {place(step, job_.element.nodes, node_steps())}, step);
      node.compute(roots);
      visit(node, step);
    });
  });
}

void ElementWriter::over_faces(const std::vector<Id>& roots, int unroll,
                               const std::function<void(const Values&, const Term&)>& body) {
  const kernel::Graph& graph = job_.kernel.graph;
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(roots, Extent::Element);
    code_.loop("face", job_.element.faces, unroll, [&](const Term& face) {
      Values on_face = at(element, {.face = face}, 0);
      for (const Id id : graph.cone(roots))
        if (graph[id].kind == Kind::Exterior) memory_.find_neighbours(id, face);
      on_face.compute_invariant(roots, Extent::Face);
      body(on_face, face);
    });
  });
}

void ElementWriter::sweep_faces(const std::vector<Id>& roots, int unroll_faces, int unroll_steps,
                                const Visit& visit) {
  if (roots.empty()) return;
  const int count = job_.element.nodes_per_face;
  over_faces(roots, unroll_faces, [&](const Values& on_face, const Term& face) {
    code_.loop("step", steps_per_face(), unroll_steps, [&](const Term& step) {
      const Term i = place(step, count, steps_per_face());
      Values node = at(on_face, {face * count + i, face, i}, 0);
      node.compute(roots);
      visit(node, face * steps_per_face() + step);
    });
  });
}

/// All reads come before the first write, since an output may overwrite an input.
void ElementWriter::write_place(Values values, const Site& site, const Term& wanted, int count,
                                bool may_overrun) {
  const auto write = [&] {
    values.compute(job_.kernel.roots());
    for (int out = 0; out < std::ssize(totals_); ++out) {
      const kernel::Kernel::Output& output = job_.kernel.outputs[out];
      std::vector<Term> components;
      components.reserve(output.values.size());
      for (const Id id : output.values) components.push_back(values[id]);
      if (!output.reduction) memory_.write(out, site, components);
      for (std::size_t c = 0; c < totals_[out].size(); ++c)
        code_.assign(totals_[out][c], code::apply(*output.reduction, {totals_[out][c], components[c]}));
    }
  };
  may_overrun ? code_.when(wanted < count, write) : write();
}

void ElementWriter::write_outputs(const Term& first_step, int steps) {
  const std::vector<Id> roots = job_.kernel.roots();
  const int count = points(job_.kernel.extent, job_.element);
  // On a GPU a private array stays in registers only if all its indices are constants.
  const int unroll = team_.size > 1 && !products_.empty() ? steps : 1;
  code_.block([&] {
    Values element = at(values_, {}, 0);
    element.compute_invariant(roots, count == 1 ? Extent::Uniform : Extent::Element);
    code_.loop("step", steps, unroll, [&](const Term& step) {
      const Site site{code_.let("place", (first_step + step) * team_.size + member_)};
      write_place(at(element, site, step), site, site.place, count,
                  first_step->kind != Term::Kind::Literal || steps * team_.size > count);
    });
  });
}

void ElementWriter::write_outputs() {
  if (job_.kernel.extent != Extent::FaceNode)
    return write_outputs(0, divide_up(points(job_.kernel.extent, job_.element), team_.size));
  const int count = job_.element.nodes_per_face;
  over_faces(job_.kernel.roots(), 1, [&](const Values& on_face, const Term& face) {
    code_.loop("step", steps_per_face(), 1, [&](const Term& step) {
      const Term i = code_.let("place", step * team_.size + member_);
      const Site site{face * count + i, face, i};
      write_place(at(on_face, site, 0), site, i, count, steps_per_face() * team_.size > count);
    });
  });
}

void ElementWriter::finish_reduction(int out) {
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
    const Term partial = reduce_group(code_, *reduction, total);
    const Term group =
        memory_.parameter(Role::FirstElement) / generated_.elements_per_group + code::group_id();
    const Term partials = memory_.parameter(Role::Partials, out);
    code_.when(code::local_id() < 1, [&] {
      code_.assign(partials[code::convert(group, {DType::Int64}) * type.components + c], partial);
    });
  }
}

GeneratedKernel ElementWriter::finish() {
  for (int out = 0; out < std::ssize(totals_); ++out)
    if (!totals_[out].empty()) finish_reduction(out);
  generated_.procedure = code_.finish();
  return std::move(generated_);
}

}  // namespace opflow::opencl
