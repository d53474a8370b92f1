// The members of ElementWriter that store and reduce a kernel's outputs.
#include <algorithm>

#include <opflow/backends/opencl/element_writer.hpp>
#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {

using Role = MemoryAccess::Role;

void ElementWriter::accumulate(Function f, const Term& total, const Term& value, const Cursor& cursor) {
  const Term combined = code::apply(f, {total, value});
  code_.assign(total,
               cursor.exists ? code::apply(Function::Where, {*cursor.exists, combined, total}) : combined);
}

/// It stores even where the point does not exist.
void ElementWriter::write_point(const Values& values, const Cursor& cursor) {
  for (int out = 0; out < std::ssize(totals_); ++out) {
    const kernel::Kernel::Output& output = job_.kernel.outputs[out];
    const std::vector<Term> components = mapped(output.values, [&](Id id) { return values[id]; });
    if (!output.reduction) memory_.write(out, cursor, components);
    for (std::size_t c = 0; c < totals_[out].size(); ++c)
      accumulate(*output.reduction, totals_[out][c], components[c], cursor);
  }
}

/// All reads come before the first write, since an output may overwrite an input.
void ElementWriter::write_if(Values values, const Cursor& cursor) {
  const auto write = [&] {
    values.compute(job_.kernel.roots());
    write_point(values, {cursor.point});
  };
  unless_spare([&] { cursor.exists ? code_.when(*cursor.exists, write) : write(); });
}

void ElementWriter::unless_spare(const code::Builder::Body& body) {
  has_bundle_ ? code_.when(*has_bundle_, body) : body();
}

/// A GPU's compiler moves no load above a store, so each step would wait for memory in turn. Here a
/// batch of steps waits once. The padding of the arrays spares the last step a branch.
void ElementWriter::write_batches(const Values& element, int first_step, int steps) {
  const int count = point_count(rows_, job_.element),
            stored = rows_ == Extent::Node ? round_up(count, layout_.node_multiple) : count;
  const int unguarded = std::clamp(stored / team_.size - first_step, 0, steps);
  const int batches = divide_up(unguarded, plan_.batch);
  const auto cursor_at = [&](int step) {
    Cursor cursor{.point = member_ + (first_step + step) * team_.size, .row = step};
    if ((first_step + step + 1) * team_.size > count) cursor.exists = cursor.point < count;
    return cursor;
  };
  for (int batch = 0; batch < batches; ++batch) {
    std::map<int, Values> computed;
    for (int step = unguarded * batch / batches; step < unguarded * (batch + 1) / batches; ++step)
      computed.emplace(step, at(element, cursor_at(step))).first->second.compute(job_.kernel.roots());
    for (const auto& [step, values] : computed) write_point(values, cursor_at(step));
  }
  for (int step = unguarded; step < steps; ++step) write_if(at(element, cursor_at(step)), cursor_at(step));
}

void ElementWriter::write_outputs(int first_step, int steps) {
  const int count = point_count(job_.kernel.extent, job_.element);
  code_.block([&] {
    Values element = at(values_, {});
    element.compute_invariant(job_.kernel.roots(), count == 1 ? Extent::Uniform : Extent::Element);
    if (plan_.in_registers && !products_.empty() && job_.kernel.extent == rows_)
      return unless_spare([&] { write_batches(element, first_step, steps); });
    code_.loop("step", steps, 1, [&](const Term& step) {
      Cursor cursor{.point = code_.let("point", (step + first_step) * team_.size + member_), .row = step};
      if (job_.kernel.extent == Extent::Face) cursor.face = cursor.point;
      if ((first_step + steps) * team_.size > count) cursor.exists = cursor.point < count;
      write_if(at(element, cursor), cursor);
    });
  });
}

void ElementWriter::write_outputs() {
  const Extent extent = job_.kernel.extent;
  if (degree_of(extent))
    return sweep(extent, job_.kernel.roots(), {},
                 [&](const Values& values, const Cursor& cursor) { write_if(values, cursor); });
  if (rows_ == Extent::FaceNode) return write_outputs(0, node_steps());
  if (extent != Extent::FaceNode) return write_outputs(0, steps(extent));
  over_faces(job_.element.faces, job_.kernel.roots(), [&](const Values& on_face, const Term& face) {
    code_.loop("step", chunks_of_part(extent).steps, 1, [&](const Term& step) {
      const Cursor cursor = cursor_in_part(extent, face, step);
      write_if(at(on_face, cursor), cursor);
    });
  });
}

void ElementWriter::finish_reduction(int out, code::GroupReducer& reduce_group) {
  const auto& [type, values, reduction] = job_.kernel.outputs[out];
  std::vector<Term> elements;
  elements.reserve(layout_.lanes);
  for (int lane = 0; lane < layout_.lanes; ++lane) elements.push_back(bundle_ * layout_.lanes + lane);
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
    const Term group = memory_.parameter(Role::FirstRow) + code::group_id();
    const Term partials = memory_.parameter(Role::Partials, out);
    code_.when(code::local_id() < 1, [&] {
      code_.assign(partials[code::convert(group, {DType::Int64}) * type.components + c], partial);
    });
  }
}

GeneratedKernel ElementWriter::finish() {
  code::GroupReducer reduce_group(code_);
  for (int out = 0; out < std::ssize(totals_); ++out)
    if (!totals_[out].empty()) finish_reduction(out, reduce_group);
  generated_.procedure = code_.finish();
  return std::move(generated_);
}

}  // namespace opflow::opencl
