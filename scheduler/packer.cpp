#include <opflow/scheduler/packer.hpp>

#include <algorithm>

namespace opflow {
namespace {

/// An integer dtype of the same size.
DType bits_of(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::UInt8;
    case 2: return DType::Int16;
    case 4: return DType::Int32;
    default: return DType::Int64;
  }
}

/// The table has a source and a target for each entry.
code::Procedure move_entries(DType dtype, DType index, int group_size) {
  code::Builder code(group_size);
  const code::Term from = code.parameter("from", {dtype, 1, code::Memory::GlobalReadOnly});
  const code::Term to = code.parameter("to", {dtype, 1, code::Memory::Global});
  const code::Term table = code.parameter("table", {index, 1, code::Memory::GlobalReadOnly});
  const code::Term count = code.parameter("count", {DType::Int64});
  const code::Term i =
      code.let("i", code::convert(code::group_id(), {DType::Int64}) * group_size + code::local_id());
  code.when(i < count, [&] { code.assign(to[table[i * 2 + 1]], from[table[i * 2]]); });
  return code.finish();
}

}  // namespace

bool Packer::load(Processor& processor, DType dtype) {
  if (kernel_) return false;
  std::vector<std::int64_t> table;
  for (const auto& move : moves) table.insert(table.end(), move.begin(), move.end());
  const bool is_wide = std::ranges::any_of(table, [](std::int64_t index) { return index > INT32_MAX; });
  table_ = is_wide ? uploaded(processor, table)
                   : uploaded(processor, std::vector<std::int32_t>(table.begin(), table.end()));
  const int group_size = std::min(processor.traits().max_group_size, 256);
  count_ = std::ssize(table) / 2;
  groups_ = {(count_ + group_size - 1) / group_size, 1, 1};
  kernel_ = processor.load(move_entries(bits_of(dtype), is_wide ? DType::Int64 : DType::Int32, group_size));
  moves = decltype(moves)();
  // Some drivers finish compiling at the first launch. One that moves nothing keeps that out of the run.
  kernel_->launch(groups_, std::array<Loaded::Argument, 4>{{{}, {}, {table_.get()}, integer_argument(0)}});
  return kernel_->was_compiled();
}

void Packer::launch(const Buffer& from, Buffer& to) const {
  kernel_->launch(
      groups_, std::array<Loaded::Argument, 4>{{{&from}, {&to}, {table_.get()}, integer_argument(count_)}});
}

}  // namespace opflow
