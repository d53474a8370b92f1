#include <opflow/arrays/tile.hpp>

#include <algorithm>
#include <bit>

#include <opflow/core/kernel/mapping_choice.hpp>

namespace opflow::sweep {
namespace {

/// A CPU's tile is long enough to hide the start of a group, and the same for any number of cores.
constexpr int kCpuRun = 1 << 14;
/// Items of more scalars fill the registers without vectors.
constexpr std::size_t kMostScalarsInVectors = 6;
/// Are combined among themselves before their lanes are.
constexpr int kVectorsAtOnce = 8;
constexpr int kGpuGroup = 256;
constexpr int kGpuRunBytes = 64;
constexpr int kLongestGpuRun = 16;

/// A vector whose lane i is `pick(i)`.
Item gather_lanes(code::Builder& code, int width, const std::function<Item(int)>& pick) {
  std::vector<Item> by_scalar(pick(0).size());
  for (int lane = 0; lane < width; ++lane)
    for (std::size_t k = 0; const Term& scalar : pick(lane)) by_scalar[k++].push_back(scalar);
  Item item;
  for (const Item& lanes : by_scalar) item.push_back(code.let("v", code::vector_of(lanes)));
  return item;
}

}  // namespace

Tiling choose_tiling(const DeviceTraits& device, const std::string& mapping, const std::vector<DType>& dtypes,
                     int largest_group) {
  int bytes = 0, widest = 4;
  for (const DType dtype : dtypes) {
    bytes += size_of(dtype);
    widest = std::max(widest, size_of(dtype));
  }
  if (wants_tiles(device, mapping)) {
    const int limit = std::min({kGpuGroup, device.max_group_size, largest_group});
    const int run = std::clamp(kGpuRunBytes / bytes, 2, kLongestGpuRun);
    Tiling tiling{static_cast<int>(std::bit_floor<unsigned>(limit)),
                  static_cast<int>(std::bit_floor<unsigned>(run))};
    while (tiling.group_size > 1 &&
           code::GroupTree::bytes(dtypes, tiling.group_size, tiling.run) > device.local_bytes)
      tiling.group_size /= 2;
    if (tiling.group_size > 1) return tiling;
  }
  return {1, kCpuRun,
          dtypes.size() > kMostScalarsInVectors ? 1 : std::clamp(device.vector_bytes / widest, 2, 8)};
}

Tile::Tile(code::Builder& code, const Tiling& tiling, const code::Monoid& monoid, const Term& count,
           Read read)
    : code_(code),
      tiling_(tiling),
      monoid_(monoid),
      read_(std::move(read)),
      begin_(code.let("begin", code::convert(code::group_id(), {DType::Int64}) * tiling.size())),
      end_(code.let("end", code::apply(Function::Min, {begin_ + tiling.size(), count}))) {}

/// Neighbouring work-items read neighbouring entries, and each then finds its own run among the leaves.
void Tile::stage(code::GroupTree& tree) {
  const int group = tiling_.group_size;
  const Term own = code_.let("own", begin_ + code::local_id());
  const Term is_cut = code_.let("is_cut", end_ < begin_ + tiling_.size());
  code_.when(code::apply(Function::Not, {is_cut}), [&] {
    // Without a guard or a store between them, all loads are under way at once.
    std::vector<Item> items(tiling_.run);
    for (int step = 0; step < tiling_.run; ++step) items[step] = read_(own + step * group, 1);
    for (int step = 0; step < tiling_.run; ++step)
      tree.set_leaf(code::local_id() + step * group, items[step]);
  });
  code_.when(is_cut, [&] {
    code_.loop("step", tiling_.run, 1, [&](const Term& step) {
      const Term leaf = code_.let("leaf", code::local_id() + step * group), position = own + step * group;
      tree.set_leaf(leaf, monoid_.neutral);
      code_.when(position < end_, [&] { tree.set_leaf(leaf, read_(position, 1)); });
    });
  });
}

void Tile::in_steps(int size, const std::function<void(const Term&, bool)>& body) {
  const Term rest = code_.let("rest", end_ - (end_ - begin_) % size);
  code_.loop("i", begin_, rest, size, [&](const Term& first) { body(first, true); });
  if (size > 1) code_.loop("i", rest, end_, 1, [&](const Term& first) { body(first, false); });
}

/// One vector, each of whose lanes has as many neighbouring entries combined as there are vectors.
Item Tile::fold_vectors(const Term& first, int vectors) {
  const int width = tiling_.width;
  if (vectors == 1) return read_(first, width);
  const Item low = fold_vectors(first, vectors / 2);
  const Item high = fold_vectors(first + vectors / 2 * width, vectors / 2);
  const auto every_other = [&](int start) {
    return gather_lanes(code_, width, [&](int lane) {
      const int source = 2 * lane + start;
      return code::lane_of(source < width ? low : high, source % width);
    });
  };
  const Item even = every_other(0);
  return monoid_.combine(even, every_other(1));
}

Item Tile::shifted(const Item& item, int lanes) {
  return gather_lanes(code_, item[0]->type.width, [&](int lane) {
    return lane < lanes ? monoid_.neutral : code::lane_of(item, lane - lanes);
  });
}

Item Tile::fold() {
  if (tiling_.group_size > 1) {
    code::GroupTree tree(code_, monoid_, tiling_.run);
    stage(tree);
    return tree.fold();
  }
  const int vectors = tiling_.width > 1 ? kVectorsAtOnce : 1;
  code::RunningTotal total(code_, monoid_, monoid_.neutral);
  in_steps(vectors * tiling_.width, [&](const Term& first, bool is_whole) {
    total.add(is_whole ? code::fold_lanes(monoid_, fold_vectors(first, vectors)) : read_(first, 1));
  });
  return total.value();
}

void Tile::scan(const Item& carry, const code::Combine& result, const Write& write) {
  if (tiling_.group_size > 1) {
    code::GroupTree tree(code_, monoid_, tiling_.run);
    stage(tree);
    tree.fold();
    tree.spread(carry, result);
    code_.loop("step", tiling_.run, tiling_.run, [&](const Term& step) {
      const Term leaf = code_.let("leaf", code::local_id() + step * tiling_.group_size);
      code_.when(begin_ + leaf < end_, [&] { write(begin_ + leaf, tree.leaf(leaf)); });
    });
    return;
  }
  // The tile's own total stays apart from the carry, in which small entries would be lost one by one.
  code::RunningTotal total(code_, monoid_, monoid_.neutral);
  in_steps(tiling_.width, [&](const Term& first, bool is_whole) {
    const int width = is_whole ? tiling_.width : 1;
    const Item own = read_(first, width);
    Item within = own;
    for (int lanes = 1; lanes < width; lanes *= 2) within = monoid_.combine(shifted(within, lanes), within);
    Item before = tiling_ == kOneByOne ? total.value() : monoid_.combine(carry, total.value());
    if (width > 1) before = monoid_.combine(before, shifted(within, 1));
    write(first, result(before, own));
    total.add(code::lane_of(within, width - 1));
  });
}

}  // namespace opflow::sweep
