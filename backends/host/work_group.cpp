#include <opflow/backends/host/work_group.hpp>

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::host {
namespace {

constexpr int kOffsetBits = 48;

std::int64_t region_of(std::int64_t pointer) {
  return (pointer + (std::int64_t{1} << (kOffsetBits - 1))) >> kOffsetBits;
}
std::int64_t offset_of(std::int64_t pointer) { return pointer - (region_of(pointer) << kOffsetBits); }

/// A wild index stays out of bounds, and does not reach another region.
std::int64_t advanced(std::int64_t pointer, std::int64_t entries, int entry_bytes) {
  constexpr std::int64_t kFar = std::int64_t{1} << 38;
  return pointer + std::clamp(entries, -kFar, kFar) * entry_bytes;
}

DType in_memory(DType dtype) { return dtype == DType::Bool ? DType::Int32 : dtype; }

bool is_empty(const std::vector<std::uint8_t>& mask) { return !std::memchr(mask.data(), 1, mask.size()); }

}  // namespace

WorkGroup::WorkGroup(const Script& script, std::span<const Argument> arguments)
    : script_(script),
      items_(script.group_shape[0] * script.group_shape[1] * script.group_shape[2]),
      rows_(static_cast<std::size_t>(script.rows) * items_) {
  for (const auto& [word, at] : script.literals) std::fill_n(row(at), items_, word);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [name, at] = script.parameters[i];
    if (name->type.pointer)
      add_region(at, {name->name, arguments[i].memory});
    else
      std::fill_n(row(at), items_, arguments[i].number);
  }
  for (const auto& [name, at, bytes] : script.arrays) {
    const bool is_private = name->type.pointer == code::Memory::Private;
    const std::span memory = arrays_.emplace_back(bytes * (is_private ? items_ : 1));
    add_region(at, {name->name, memory.first(bytes), is_private ? bytes : 0});
  }
}

void WorkGroup::add_region(int at, const Region& region) {
  std::fill_n(row(at), items_, Word{.integer = std::ssize(regions_) << kOffsetBits});
  regions_.push_back(region);
}

void WorkGroup::run(const Position& group) {
  group_ = group;
  running_.assign(items_, 1);
  execute(script_.body, running_);
}

kernel::Word* WorkGroup::temporary(int rows) {
  if (temporaries_used_ == temporaries_.size()) temporaries_.emplace_back();
  std::vector<Word>& room = temporaries_[temporaries_used_++];
  room.resize(std::max(room.size(), static_cast<std::size_t>(rows) * items_));
  return room.data();
}

void WorkGroup::out_of_bounds(std::int64_t pointer, int entry_bytes) const {
  const Region& region = regions_.at(region_of(pointer));
  throw RunError(
      "host",
      fmt::format("a kernel reached entry {} of '{}', which has {}", offset_of(pointer) / entry_bytes,
                  region.name, region.memory.size() / entry_bytes),
      "check the indices that it reads from arrays");
}

template <class Visit>
void WorkGroup::access(const Value& target, const Mask& mask, Visit visit) {
  const Word* pointers = evaluate(target.operands[0], mask);
  const Word* indices = target.operands.size() > 1 ? evaluate(target.operands[1], mask) : nullptr;
  const int bytes = code::entry_bytes(target.type);
  for (int item = 0; item < items_; ++item) {
    if (!mask[item]) continue;
    const std::int64_t pointer = advanced(pointers[item].integer, indices ? indices[item].integer : 0, bytes);
    const Region& region = regions_[region_of(pointer)];
    const std::int64_t offset = offset_of(pointer);
    if (offset < 0 || offset + bytes > std::ssize(region.memory)) out_of_bounds(pointer, bytes);
    visit(region.memory.data() + offset + region.stride * item, item);
  }
}

WorkGroup::Mask WorkGroup::narrowed(Mask mask, const Word* condition, bool wanted) const {
  for (int item = 0; item < items_; ++item) mask[item] &= (condition[item].integer != 0) == wanted;
  return mask;
}

const kernel::Word* WorkGroup::apply(const Value& value, const Mask& mask) {
  const int rows = value.type.pointer ? 1 : value.type.width;
  const bool is_lazy = value.function == Function::Where && rows == 1;
  std::array<const Word*, 3> in{};
  for (std::size_t i = 0; i < value.operands.size(); ++i) {
    const Value& operand = value.operands[i];
    in[i] = is_lazy && i > 0 && operand.reads_memory ? evaluate(operand, narrowed(mask, in[0], i == 1))
                                                     : evaluate(operand, mask);
  }
  const std::span out(temporary(rows), static_cast<std::size_t>(rows) * items_);
  if (!value.type.pointer || value.function == Function::Where) {
    kernel::compute(value.function, value.operands.back().type.dtype, out, in);
    return out.data();
  }
  const int step = code::entry_bytes(value.type) * (value.function == Function::Subtract ? -1 : 1);
  for (int item = 0; item < items_; ++item)
    out[item].integer = advanced(in[0][item].integer, in[1][item].integer, step);
  return out.data();
}

const kernel::Word* WorkGroup::convert(const Value& value, const Mask& mask) {
  const code::Type &from = value.operands[0].type, &to = value.type;
  const Word* in = evaluate(value.operands[0], mask);
  const bool same_words = from.dtype == to.dtype || (to.dtype == DType::Int64 && is_signed(from.dtype));
  if (to.pointer || (same_words && from.width == to.width)) return in;
  Word* out = temporary(to.width);
  const int given = from.width * items_;
  for (int i = 0; i < given; ++i) out[i] = same_words ? in[i] : kernel::convert(in[i], from.dtype, to.dtype);
  for (int i = given; i < to.width * items_; ++i) out[i] = out[i - given];
  return out;
}

const kernel::Word* WorkGroup::position(const Value& value) {
  const int axis = value.index;
  const code::GroupShape& shape = script_.group_shape;
  const int stride = axis == 0 ? 1 : shape[0] * (axis == 1 ? 1 : shape[1]);
  Word* out = temporary(1);
  for (int item = 0; item < items_; ++item)
    out[item].integer = value.kind == code::Term::Kind::LocalId ? item / stride % shape[axis] : group_[axis];
  return out;
}

const kernel::Word* WorkGroup::evaluate(const Value& value, const Mask& mask) {
  using enum code::Term::Kind;
  const std::ptrdiff_t items = items_;
  switch (value.kind) {
    case Name: return row(value.index);
    case Apply: return apply(value, mask);
    case Convert: return convert(value, mask);
    case Lane: return evaluate(value.operands[0], mask) + value.index * items;
    case GroupId:
    case LocalId: return position(value);
    default: break;
  }
  const int width = value.type.width;
  Word* out = temporary(width);
  if (value.kind == Vector) {
    for (int lane = 0; lane < width; ++lane)
      std::copy_n(evaluate(value.operands[lane], mask), items, out + lane * items);
  } else if (value.kind == AnyLane) {
    const Word* lanes = evaluate(value.operands[0], mask);
    std::copy_n(lanes, items, out);
    for (std::ptrdiff_t i = items; i < value.operands[0].type.width * items; ++i)
      out[i % items].integer |= lanes[i].integer;
  } else {
    access(value, mask, [&, dtype = in_memory(value.type.dtype)](const std::byte* address, int item) {
      for (int lane = 0; lane < width; ++lane) out[lane * items + item] = kernel::load(address, lane, dtype);
    });
  }
  return out;
}

void WorkGroup::assign(const Value& target, const Word* words, const Mask& mask) {
  using enum code::Term::Kind;
  const int width = target.type.pointer ? 1 : target.type.width;
  const Value& whole = target.kind == Lane ? target.operands[0] : target;
  const int first = target.kind == Lane ? target.index : 0;
  if (whole.kind != Name)
    return access(whole, mask, [&, dtype = in_memory(target.type.dtype)](std::byte* address, int item) {
      for (int lane = 0; lane < width; ++lane)
        kernel::store(address, first + lane, dtype, words[lane * items_ + item]);
    });
  for (int lane = 0; lane < width; ++lane) {
    Word* to = row(whole.index + first + lane);
    for (int item = 0; item < items_; ++item)
      if (mask[item]) to[item] = words[lane * items_ + item];
  }
}

void WorkGroup::loop(const Script::Action& action, Mask mask) {
  Word* counter = row(action.values[0].index);
  std::copy_n(evaluate(action.values[1], mask), items_, counter);
  while (true) {
    temporaries_used_ = 0;
    const Word* end = evaluate(action.values[2], mask);
    for (int item = 0; item < items_; ++item)
      mask[item] &= running_[item] && counter[item].integer < end[item].integer;
    if (is_empty(mask)) return;
    execute(action.body, mask);
    const Word* stride = evaluate(action.values[3], mask);
    for (int item = 0; item < items_; ++item) counter[item].integer += stride[item].integer;
  }
}

void WorkGroup::execute(const std::vector<Script::Action>& actions, Mask mask) {
  using enum code::Statement::Kind;
  for (const Script::Action& action : actions) {
    temporaries_used_ = 0;
    const std::vector<Value>& values = action.values;
    switch (action.kind) {
      case Let: {
        const std::size_t words =
            items_ * static_cast<std::size_t>(values[0].type.pointer ? 1 : values[0].type.width);
        std::memmove(row(values[0].index), evaluate(values[1], mask), words * sizeof(Word));
        continue;
      }
      case Assign: assign(values[0], evaluate(values[1], mask), mask); continue;
      case Loop: loop(action, mask); break;
      case Block: execute(action.body, mask); break;
      case If:
        if (Mask taken = narrowed(mask, evaluate(values[0], mask), true); !is_empty(taken))
          execute(action.body, std::move(taken));
        break;
      case Call: {
        const Mask callers = running_;
        execute(action.body, mask);
        execute(script_.subroutines[action.subroutine], mask);
        running_ = callers;
        break;
      }
      case Return:
        for (int item = 0; item < items_; ++item) running_[item] &= !mask[item];
        return;
      default: unreachable();
    }
    for (int item = 0; item < items_; ++item) mask[item] &= running_[item];
    if (is_empty(mask)) return;
  }
}

}  // namespace opflow::host
