// What one work-group does with its tile of a sequence, in a shape for GPUs and in one for CPUs.
#pragma once

#include <climits>

#include <opflow/arrays/access.hpp>

namespace opflow::sweep {

struct Tiling {
  /// With one work-item, a group runs through its tile in vectors. More stage it in local memory.
  int group_size = 1;
  /// Entries for each work-item.
  int run = 2;
  int width = 1;

  int size() const { return group_size * run; }
  bool operator==(const Tiling&) const = default;
};

/// A plain loop over all entries.
inline constexpr Tiling kOneByOne{.run = INT_MAX};

/// For items of these dtypes. `mapping` is as in ReductionOptions.
Tiling choose_tiling(const DeviceTraits& device, const std::string& mapping, const std::vector<DType>& dtypes,
                     int largest_group);

class Tile {
 public:
  /// Of `width` entries from a position, which is an int64.
  using Read = std::function<Item(const Term& first, int width)>;
  using Write = std::function<void(const Term& first, const Item& item)>;

  /// The group's part of a sequence of `count` entries.
  Tile(code::Builder& code, const Tiling& tiling, const code::Monoid& monoid, const Term& count, Read read);

  /// Only work-item 0 may use the result.
  Item fold();
  /// Writes result(carry and all before an entry, the entry). Each entry is read first, by the work-item that
  /// writes it, so it may be overwritten.
  void scan(const Item& carry, const code::Combine& result, const Write& write);

 private:
  void stage(code::GroupTree& tree);
  /// In steps of `size` entries as far as they go, and then one by one.
  void in_steps(int size, const std::function<void(const Term& first, bool is_whole)>& body);
  Item fold_vectors(const Term& first, int vectors);
  Item shifted(const Item& item, int lanes);

  code::Builder& code_;
  Tiling tiling_;
  const code::Monoid& monoid_;
  Read read_;
  Term begin_;
  Term end_;
};

}  // namespace opflow::sweep
