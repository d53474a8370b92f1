// Interprets a procedure for all work-items of a group in lockstep, which keeps every barrier by itself and
// shares the cost of each operation among them. Every access is checked against its array.
#pragma once

#include <opflow/backends/host/script.hpp>

namespace opflow::host {

class WorkGroup {
 public:
  struct Argument {
    std::span<std::byte> memory;
    kernel::Word number;
  };
  using Position = std::array<std::int64_t, 3>;

  WorkGroup(const Script& script, std::span<const Argument> arguments);

  /// Throws a RunError at an access out of bounds.
  void run(const Position& group);

 private:
  using Word = kernel::Word;
  using Value = Script::Value;
  /// Which work-items take part. The others compute too, but touch no memory and no variable.
  using Mask = std::vector<std::uint8_t>;

  /// A pointer is the number of a region in its high bits, plus an offset in bytes.
  struct Region {
    std::string_view name;
    std::span<std::byte> memory;
    /// From one work-item's copy to the next.
    std::size_t stride = 0;
  };

  Word* row(int number) { return &rows_[static_cast<std::size_t>(number) * items_]; }
  void add_region(int row, const Region& region);
  /// Lasts until the statement ends.
  Word* temporary(int rows);

  const Word* evaluate(const Value& value, const Mask& mask);
  const Word* apply(const Value& value, const Mask& mask);
  const Word* convert(const Value& value, const Mask& mask);
  const Word* position(const Value& value);
  /// Calls visit(address, work-item) for an Entry or an Unaligned.
  template <class Visit>
  void access(const Value& target, const Mask& mask, Visit visit);
  [[noreturn]] void out_of_bounds(std::int64_t pointer, int entry_bytes) const;

  /// Those of `mask` for which `condition` is `wanted`.
  Mask narrowed(Mask mask, const Word* condition, bool wanted) const;
  void execute(const std::vector<Script::Action>& actions, Mask mask);
  void assign(const Value& target, const Word* words, const Mask& mask);
  void loop(const Script::Action& action, Mask mask);

  const Script& script_;
  int items_;
  Position group_{};
  std::vector<Word> rows_;
  std::vector<std::vector<Word>> temporaries_;
  std::size_t temporaries_used_ = 0;
  std::vector<std::vector<std::byte>> arrays_;
  std::vector<Region> regions_;
  /// Those that have not returned.
  Mask running_;
};

}  // namespace opflow::host
