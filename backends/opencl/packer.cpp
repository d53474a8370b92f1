#include <opflow/backends/opencl/packer.hpp>

#include <algorithm>

namespace opflow::opencl {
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

template <class Index>
std::unique_ptr<Buffer> upload_table(Processor& processor, const std::vector<Packer::Move>& moves) {
  std::vector<Index> table;
  table.reserve(2 * moves.size());
  for (const auto& [from, to] : moves)
    table.insert(table.end(), {static_cast<Index>(from), static_cast<Index>(to)});
  return uploaded(processor, table);
}

class KernelPacker : public Packer {
 public:
  KernelPacker(Processor& processor, DType dtype, const std::vector<Move>& moves)
      : count_(std::ssize(moves)) {
    const bool is_wide = std::ranges::any_of(
        moves, [](const Move& move) { return std::max(move.first, move.second) > INT32_MAX; });
    const int group_size = std::min(processor.traits().max_group_size, 256);
    groups_ = {(count_ + group_size - 1) / group_size, 1, 1};
    table_ =
        is_wide ? upload_table<std::int64_t>(processor, moves) : upload_table<std::int32_t>(processor, moves);
    kernel_ = processor.load(move_entries(bits_of(dtype), is_wide ? DType::Int64 : DType::Int32, group_size));
    // Some drivers finish compiling at the first launch. One that moves nothing keeps that out of the run.
    run(nullptr, nullptr, 0);
    processor.mark()->wait();
  }

  bool was_compiled() const override { return kernel_->was_compiled(); }
  void launch(const Buffer& from, Buffer& to) const override { run(&from, &to, count_); }

 private:
  void run(const Buffer* from, const Buffer* to, std::int64_t count) const {
    const std::array<Loaded::Argument, 4> arguments{{{from}, {to}, {table_.get()}, integer_argument(count)}};
    kernel_->launch(groups_, arguments);
  }

  std::int64_t count_;
  Loaded::Groups groups_{};
  std::unique_ptr<Buffer> table_;
  std::unique_ptr<Loaded> kernel_;
};

}  // namespace

std::unique_ptr<Packer> make_packer(Processor& processor, DType dtype,
                                    const std::vector<Packer::Move>& moves) {
  return std::make_unique<KernelPacker>(processor, dtype, moves);
}

}  // namespace opflow::opencl
