#pragma once

#include <atomic>

#include <opflow/arrays/array.hpp>
#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// The memory that an array and its views share.
struct Array::Impl {
  Device device;
  /// From the device's context. Never null, not even for an empty array.
  std::shared_ptr<Buffer> buffer;
  std::int64_t entries;
  /// Whether a kernel has chosen the dtype. It leaves integers room, so they can be read as any type that
  /// holds their values.
  mutable bool is_inferred = false;
};

/// What copies, reductions and scans have asked of all processors so far, besides the memory of arrays.
struct Requests {
  std::atomic<std::int64_t> buffers = 0;
  std::atomic<std::int64_t> kernels = 0;
};
Requests& requests();

/// Throws an InputError if an extent is negative, or the entries are too many to count.
std::int64_t count_entries(const Array::Extents& extents, std::string_view place);
/// The strides of a contiguous array.
Array::Extents dense_strides(const Array::Extents& extents);
/// "[3, 4]"
std::string extents_text(const Array::Extents& extents);

/// The indices first, first + step, and so on.
struct Progression {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};
Progression resolve(const Slice& slice, std::int64_t extent, std::string_view place);

/// The entries of an array of any dtype, the last axis fastest. A complex one is two words.
std::vector<kernel::Word> read_words(const Array& array);
void write_words(const Array& array, std::span<const kernel::Word> words);

/// Positions in memory.
struct Reach {
  std::int64_t lowest;
  std::int64_t highest;
};
/// Of a view that has entries. Nothing if it overflows.
std::optional<Reach> reach(const Array::Extents& extents, const Array::Extents& strides, std::int64_t offset);

/// Whether the stretches of memory from each one's lowest entry to its highest meet.
bool may_overlap(const Array& a, const Array& b);
/// Whether they have the same entries at the same indices.
bool same_view(const Array& a, const Array& b);
/// Throws an InputError if two indices may lead to one entry, so that writes to them would race.
void require_distinct_entries(const Array& array, std::string_view place);
/// Throws an InputError unless the array is on that device. `what` names it.
void require_device(const Array& array, const Device& device, std::string_view what, std::string_view place);

}  // namespace opflow
