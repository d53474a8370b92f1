// Where the entries of an array lie in a device buffer.
#pragma once

#include <concepts>

#include <opflow/scheduler/backend.hpp>

namespace opflow::opencl {

using kernel::Extent;
using kernel::Id;
using kernel::Kind;

constexpr auto divide_up(std::signed_integral auto n, int by) { return (n + by - 1) / by; }
constexpr auto round_up(std::signed_integral auto n, int to) { return divide_up(n, to) * to; }

/// The widest load that GPUs have, in bytes.
constexpr int kWidestAccess = 16;

/// A link is packed into 32 bits: the neighbour's slot times `count`, plus a row. There is a row for each
/// block, each face of its element and each orientation, in that order.
struct LinkRows {
  /// By block.
  explicit LinkRows(std::span<const ReferenceElement* const> elements);

  /// By block.
  std::vector<int> first;
  int count = 0;
};

/// [bundle of `lanes` elements][run of components][point][component in the run][lane]. With several lanes
/// there is one run. With one, a run is what a GPU moves in one or two accesses.
/// Segments hold a multiple of kElementMultiple elements, so that every work-group is whole. The extra ones
/// start as copies of the last element, and reductions leave them out.
struct Layout {
  int lanes = 1;
  int node_multiple = 1;
  /// Whether stores bypass the cache, so that it keeps what neighbours will read.
  bool streams = false;
};

/// A layout applied to one type of array. Offsets count whole vectors of lanes.
class ArrayLayout {
 public:
  ArrayLayout(const Layout& layout, const ArrayType& type, const ReferenceElement& element);

  struct Run {
    int first;
    int length;
    /// Of the first component at point 0. Each further point adds `length`.
    int offset;
  };

  Run run_of(int component) const;
  /// The offset of an entry whose component, too, is known only when the kernel runs.
  code::Term offset(const code::Term& point, const code::Term& component) const;
  /// How many neighbouring components of a run one aligned access can move.
  int access_width(const Run& run) const;
  /// From one bundle to the next.
  int stride() const { return stride_; }
  Indexing indexing() const;

 private:
  int longest_run() const;

  Layout layout_;
  ArrayType type_;
  int points_;
  int stored_points_;
  int stride_;
};

/// For each face of a block's elements, padded ones included.
std::vector<std::uint32_t> pack_links(const Space& space, int block);

}  // namespace opflow::opencl
