#include <opflow/arrays/loop/views.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {
namespace {

std::string along_axis(std::size_t axis) { return fmt::format("$along{}", axis); }
std::string length_of_axis(std::size_t axis) { return fmt::format("$length{}", axis); }

/// Loads may cancel, as those in a[start[i] : start[i] + 4] do.
Expr slice_length(const Expr& start, const Expr& stop, std::int64_t step, const Place& place) {
  const Expr distance = step > 0 ? stop - start : start - stop;
  if (const auto exact = affine(spelled(distance))) {
    const Expr length = ((*exact + std::abs(step) - 1) / std::abs(step)).expr({});
    const auto is_loaded = [&](const Expr& e) { return is_load(e) && has(integers_in(length), text_of(e)); };
    if (std::ranges::none_of(nodes_of(distance), is_loaded)) return length;
  }
  refuse(place, "the length of this slice is not affine", "let it depend only on indices and parameters");
}

/// Gives the subscript.
Expr add_slice(View& view, const Expr& slice, std::size_t position, const std::optional<Expr>& extent) {
  const auto bound = [&](std::size_t i) -> std::optional<Expr> {
    const Expr& given = slice.operand(i);
    if (given == Expr(false)) return std::nullopt;
    const std::optional<std::int64_t> fixed = constant_integer(given);
    if (fixed.value_or(0) >= 0) return fixed ? Expr(*fixed) : given;
    if (!extent) refuse(slice.place(), "a negative bound needs the array's extents", "declare them");
    return *extent + *fixed;
  };
  const std::optional<std::int64_t> fixed_step =
      slice.operand(2) == Expr(false) ? 1 : constant_integer(slice.operand(2));
  const Expr step = fixed_step ? Expr(*fixed_step) : slice.operand(2);
  if (fixed_step == 0) refuse(slice.place(), "a slice cannot have the step 0", "give it another step");
  if (!fixed_step && bound(1))
    refuse(slice.place(), "a slice with a step that is not a number takes its length from the callee",
           "leave out its stop, as in a[0::step]");
  const bool descends = fixed_step.value_or(1) < 0;
  const Expr along = integer(along_axis(view.axes.size())),
             length = integer(length_of_axis(view.axes.size()));
  const Expr last = extent ? *extent - 1 : (1 - length) * step + (bound(1) ? *bound(1) + 1 : Expr(0));
  const Expr start = bound(0).value_or(descends ? last : Expr(0));
  const std::optional<Expr> stop = bound(1) ? bound(1) : descends ? std::optional(Expr(-1)) : extent;
  View::Axis& axis = view.axes.emplace_back(View::Axis{position});
  axis.is_whole = !bound(0) && !bound(1) && fixed_step == 1;
  if (fixed_step && stop && (!descends || bound(0) || extent))
    axis.extent = slice_length(start, *stop, *fixed_step, slice.place());
  const Expr moved = fixed_step == 1 ? along : step * along;
  return start == Expr(0) ? moved : (affine(start) ? start : widened(start)) + moved;
}

View swept_view(const Expr& sweep, const IndexDomain& domain, const Statement& frame) {
  Expr entry = sweep.operand(0);
  const Names known = joined(domain.parameters, frame.indices());
  Names swept;
  for (const Expr& index : sweep.operands().subspan(1)) swept.push_back(name_of(index));
  if (!is_load(entry) || std::ranges::any_of(entry.operands(), is_slice) ||
      std::ranges::any_of(swept, [&](const std::string& index) { return has(known, index); }))
    refuse(sweep.place(), "a sweep takes indices of its own, and one entry of an array",
           "write [j]: a[j, j]");
  const Set points = domain.over(joined(frame.indices(), swept), sweep.place());
  Set box = points.only(known);
  View view{name_of(entry), sweep.place()};
  for (const std::string& index : swept) {
    const Affine value = Affine::named(index), first = points.lowest(value, known),
                 last = points.highest(value, known);
    box = box & Set::between(first, value, last);
    const Expr along = integer(along_axis(view.axes.size())), start = everywhere(first, 0);
    entry = substituted(entry, {{index, start == Expr(0) ? along : start + along}});
    view.axes.push_back({std::nullopt, everywhere(last - first + 1, 0)});
  }
  if (!box.within(points))
    refuse(sweep.place(), "the swept indices do not fill a box",
           "give each bounds that leave out the others");
  view.subscripts = subscripts_of(entry);
  return view;
}

}  // namespace

Expr View::at(std::span<const Expr> indices, const std::vector<Expr>& extents) const {
  std::map<std::string, Expr> values;
  std::vector<Expr> guarded = subscripts;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const bool widens = !axes[axis].is_whole && !affine(indices[axis]);
    values.emplace(along_axis(axis), widens ? widened(indices[axis]) : indices[axis]);
    values.emplace(length_of_axis(axis), extents[axis]);
    const auto moved =
        std::ranges::find_if(guarded, [&](auto& s) { return has(integers_in(s), along_axis(axis)); });
    if (!axes[axis].is_checked || axes[axis].is_whole || moved == guarded.end()) continue;
    const Expr along = integer(along_axis(axis));
    const Expr inside = axes[axis].extent ? along >= 0 && along < integer(length_of_axis(axis)) : along >= 0;
    *moved = where(inside, widened(*moved), -1);
  }
  return rewritten(load(variable, guarded, place), [&](const Expr& e) {
    return e.op() == Op::Input && values.contains(name_of(e)) ? values.at(name_of(e)) : e;
  });
}

View view_of(const Expr& argument, int rank, const ExtentOf& extent_of, const IndexDomain& domain,
             const Statement& frame) {
  if (is_sweep(argument)) return swept_view(argument, domain, frame);
  if (!is_load(argument))
    refuse(frame.place, "an expression is passed where the kernel takes an array", "pass a name, or a[i, :]");
  View view{name_of(argument), argument.place(), subscripts_of(argument)};
  if (view.subscripts.empty())
    view.subscripts.assign(rank, Expr(Op::Slice, std::vector(3, Expr(false)), {}, {}));
  for (std::size_t position = 0; position < view.subscripts.size(); ++position)
    if (Expr& subscript = view.subscripts[position]; is_slice(subscript))
      subscript = add_slice(view, subscript, position, extent_of(view.variable, position));
  return view;
}

}  // namespace opflow::loop
