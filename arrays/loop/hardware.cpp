// Puts positions along hardware axes in the place of the loops on them, and sizes each launch.
#include <fmt/core.h>

#include <opflow/arrays/loop/schedule.hpp>

namespace opflow::loop {
namespace {

/// No device comes near it, and it keeps products of sizes within an int.
constexpr std::int64_t kLongestLocalAxis = 1024;

/// The index's value at position 0.
Expr origin_of(const Nest& nest, const std::string& index) {
  Set points = Set::nothing();
  Names known = nest.parameters;
  for (const std::string& other : nest.indices())
    if (is_group(nest.tag(other))) known.push_back(other);
  Place place;
  for (const Statement& statement : nest.statements) {
    if (statement.is_barrier() || !has(statement.indices(), index)) continue;
    points = points | (statement.domain & nest.assumptions);
    place = statement.place;
    std::erase_if(known,
                  [&](auto& name) { return !has(nest.parameters, name) && !has(statement.indices(), name); });
  }
  const Affine value = Affine::named(index);
  if (is_group(nest.tag(index))) return everywhere(points.lowest(value, nest.parameters), 0);
  const auto window = window_of(points, value, known);
  if (!window || window->size > kLongestLocalAxis)
    refuse(
        place,
        fmt::format("the {} loop '{}' has no small bound on its length", to_string(nest.tag(index)), index),
        "split it and tag the inner part, or bound it with assume() or fix()");
  return everywhere(window->first, 0);
}

bool runs_on(const Nest& nest, const Statement& statement, LoopTag axis) {
  return std::ranges::any_of(statement.indices(),
                             [&](const std::string& index) { return nest.tag(index) == axis; });
}

void size_axis(Nest& nest, Launch& launch, LoopTag axis) {
  Set points = Set::nothing();
  std::vector<Statement*> others;
  bool is_used = false;
  for (const std::size_t i : launch.statements.positions()) {
    Statement& statement = nest.statements[i];
    if (statement.is_barrier()) continue;
    if (runs_on(nest, statement, axis)) {
      points = points | (statement.domain & nest.assumptions);
      is_used = true;
    } else {
      others.push_back(&statement);
    }
  }
  if (!is_used) return;
  const Affine position = Affine::named(position_on(axis));
  Affine count = 1;
  if (is_local(axis)) {
    count = launch.shape[axis_of(axis)] =
        static_cast<int>(points.range(position).value_or(Range{0, 0}).last + 1);
  } else {
    count = *affine(everywhere(points.highest(position, nest.parameters) + 1, 0));
    if (!others.empty()) count = larger(count, 1);
    launch.groups[axis_of(axis)] = count.expr(nest.assumptions);
  }
  const Set all = Set::between(0, position, count - 1);
  launch.axes.push_back(axis);
  launch.positions = launch.positions & all;
  // A statement that lacks the axis runs once for each copy of what it writes.
  for (Statement* statement : others) {
    const auto memory = nest.at(name_of(statement->target)).memory;
    const bool has_copies =
        memory == code::Memory::Private || (memory == code::Memory::Local && is_group(axis));
    statement->domain = statement->domain & (has_copies ? all : same(position, 0));
  }
}

}  // namespace

void map_to_hardware(Nest& nest, std::vector<Launch>& launches) {
  // Local axes come first, since their origins may depend on a group's index.
  for (const auto is_now : {is_local, is_group})
    for (const std::string& index : nest.indices()) {
      if (!is_now(nest.tag(index))) continue;
      const Expr origin = origin_of(nest, index), position = integer(position_on(nest.tag(index)));
      for (Statement& statement : nest.statements)
        if (!statement.is_barrier() && has(statement.indices(), index))
          statement.substitute(index, origin == Expr(0) ? position : origin + position);
    }
  for (Launch& launch : launches)
    for (const auto& axes : {kGroupAxes, kLocalAxes})
      for (const LoopTag axis : axes) size_axis(nest, launch, axis);
}

}  // namespace opflow::loop
