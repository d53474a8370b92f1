// Extents, strides and offsets. Nothing here touches a device.
#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

using Extents = Array::Extents;

int checked_axis(const Array& array, int axis, std::string_view place) {
  if (axis >= -array.rank() && axis < array.rank()) return axis < 0 ? axis + array.rank() : axis;
  throw InputError(place,
                   fmt::format("an array of extents {} has no axis {}", extents_text(array.extents()), axis),
                   "axes count from 0, or from -1 at the end");
}

/// Replaces a -1, if the other extents leave a whole number for it.
void complete_extents(Extents& extents, std::int64_t entries) {
  const auto open = std::ranges::find(extents, -1);
  if (open == extents.end()) return;
  *open = 1;
  const std::int64_t others = count_entries(extents, "Array::reshape");
  *open = others > 0 && entries % others == 0 ? entries / others : -1;
}

/// Deals out the array's runs of evenly spaced entries to the new axes, from the last.
std::optional<Extents> reshaped_strides(const Array& array, const Extents& extents) {
  Extents strides(extents.size());
  std::int64_t left = 1, stride = 1;
  int old = array.rank();
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    while (left % extents[axis] != 0) {
      const std::int64_t extent = array.extents()[--old];
      if (extent == 1) continue;
      if (left == 1) stride = array.strides()[old];
      if (array.strides()[old] != stride * left) return std::nullopt;
      left *= extent;
    }
    strides[axis] = stride;
    stride *= extents[axis];
    left /= extents[axis];
  }
  return strides;
}

}  // namespace

std::int64_t count_entries(const Extents& extents, std::string_view place) {
  // Without the zeros, so that the strides of an empty array cannot overflow either.
  std::int64_t product = 1;
  for (const std::int64_t extent : extents)
    if (extent < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(extent, 1), &product))
      throw InputError(place, fmt::format("no array has the extents {}", extents_text(extents)),
                       "extents are not negative, and their product is below 2^63");
  return std::ranges::count(extents, 0) > 0 ? 0 : product;
}

Extents dense_strides(const Extents& extents) {
  Extents strides(extents.size());
  std::exclusive_scan(extents.rbegin(), extents.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies());
  return strides;
}

std::string extents_text(const Extents& extents) { return fmt::format("[{}]", fmt::join(extents, ", ")); }

Progression resolve(const Slice& slice, std::int64_t extent, std::string_view place) {
  if (slice.step == 0) throw InputError(place, "the slice's step is 0", "give a positive or a negative step");
  const bool forward = slice.step > 0;
  const std::int64_t low = forward ? 0 : -1, high = forward ? extent : extent - 1;
  const auto bound = [&](const std::optional<std::int64_t>& given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const std::int64_t first = bound(slice.start, forward ? low : high);
  const std::int64_t length = bound(slice.stop, forward ? high : low) - first;
  if (forward ? length <= 0 : length >= 0) return {};
  const std::int64_t count = (length - (forward ? 1 : -1)) / slice.step + 1;
  return {first, count > 1 ? slice.step : 1, count};
}

std::optional<Reach> reach(const Extents& extents, const Extents& strides, std::int64_t offset) {
  Reach found{offset, offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    std::int64_t length = 0, &end = strides[axis] < 0 ? found.lowest : found.highest;
    if (__builtin_mul_overflow(extents[axis] - 1, strides[axis], &length) ||
        __builtin_add_overflow(end, length, &end))
      return std::nullopt;
  }
  return found;
}

bool may_overlap(const Array& a, const Array& b) {
  if (&a.impl() != &b.impl() || a.size() == 0 || b.size() == 0) return false;
  const Reach one = *reach(a.extents(), a.strides(), a.offset());
  const Reach other = *reach(b.extents(), b.strides(), b.offset());
  return one.lowest <= other.highest && other.lowest <= one.highest;
}

bool same_view(const Array& a, const Array& b) {
  return &a.impl() == &b.impl() && a.offset() == b.offset() && a.extents() == b.extents() &&
         a.strides() == b.strides();
}

void require_distinct_entries(const Array& array, std::string_view place) {
  if (array.size() == 0) return;
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < array.rank(); ++axis)
    if (array.extents()[axis] > 1) axes.emplace_back(std::abs(array.strides()[axis]), array.extents()[axis]);
  std::ranges::sort(axes);
  for (std::int64_t spanned = 0; const auto& [stride, extent] : axes) {
    if (stride <= spanned)
      throw InputError(place,
                       fmt::format("a view of extents {} and strides {} may have an entry twice, so "
                                   "it cannot be written",
                                   extents_text(array.extents()), extents_text(array.strides())),
                       "write to a copy() of it");
    spanned += stride * (extent - 1);
  }
}

std::int64_t Array::size() const { return count_entries(extents_, "Array"); }

bool Array::is_contiguous() const {
  const Extents dense = dense_strides(extents_);
  for (int axis = 0; axis < rank(); ++axis)
    if (extents_[axis] > 1 && strides_[axis] != dense[axis]) return size() == 0;
  return true;
}

Array Array::view(Extents extents, Extents strides, std::int64_t offset) const {
  const auto refuse = [&](const std::string& cause, std::string_view fix) {
    return InputError("Array::view",
                      fmt::format("a view of extents {}, strides {} and offset {} {}", extents_text(extents),
                                  extents_text(strides), offset, cause),
                      fix);
  };
  if (extents.size() != strides.size()) throw refuse("is incomplete", "give a stride for each axis");
  if (count_entries(extents, "Array::view") == 0) {
    strides = dense_strides(extents);
    offset = 0;
  } else if (const auto ends = reach(extents, strides, offset);
             !ends || ends->lowest < 0 || ends->highest >= impl_->entries) {
    throw refuse(fmt::format("leaves the memory's {} entries", impl_->entries),
                 "strides and the offset count entries, from the start of the memory");
  }
  Array result = *this;
  result.extents_ = std::move(extents);
  result.strides_ = std::move(strides);
  result.offset_ = offset;
  return result;
}

Array Array::slice(int axis, const Slice& slice) const {
  axis = checked_axis(*this, axis, "Array::slice");
  const auto [first, step, count] = resolve(slice, extents_[axis], "Array::slice");
  Extents extents = extents_, strides = strides_;
  extents[axis] = count;
  strides[axis] *= step;
  return view(std::move(extents), std::move(strides), offset_ + first * strides_[axis]);
}

Array Array::slice(std::initializer_list<Slice> slices) const {
  Array result = *this;
  for (int axis = 0; const Slice& one : slices) result = result.slice(axis++, one);
  return result;
}

Array Array::at(int axis, std::int64_t index) const {
  axis = checked_axis(*this, axis, "Array::at");
  if (index < -extents_[axis] || index >= extents_[axis])
    throw InputError(
        "Array::at",
        fmt::format("axis {} has {} entries, so there is no index {}", axis, extents_[axis], index),
        "indices count from 0, or from -1 at the end");
  Extents extents = extents_, strides = strides_;
  extents.erase(extents.begin() + axis);
  strides.erase(strides.begin() + axis);
  return view(std::move(extents), std::move(strides),
              offset_ + (index < 0 ? index + extents_[axis] : index) * strides_[axis]);
}

Array Array::reshape(Extents extents) const {
  complete_extents(extents, size());
  const auto refuse = [&](std::string_view fix) {
    return InputError("Array::reshape",
                      fmt::format("a view of extents {} and strides {} cannot take the extents {}",
                                  extents_text(extents_), extents_text(strides_), extents_text(extents)),
                      fix);
  };
  if (std::ranges::count(extents, -1) > 0 || count_entries(extents, "Array::reshape") != size())
    throw refuse(fmt::format("their product must be {}", size()));
  const auto strides = is_contiguous() ? dense_strides(extents) : reshaped_strides(*this, extents);
  if (!strides) throw refuse("its entries are not evenly spaced along them; reshape a copy()");
  return view(extents, *strides, offset_);
}

Array Array::transposed(std::vector<int> order) const {
  std::vector<int> axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (order.empty()) order.assign(axes.rbegin(), axes.rend());
  for (int& axis : order) axis = checked_axis(*this, axis, "Array::transposed");
  if (!std::ranges::is_permutation(order, axes))
    throw InputError(
        "Array::transposed",
        fmt::format("{} is no order of {} axes", extents_text({order.begin(), order.end()}), rank()),
        "name each axis once");
  Extents extents, strides;
  for (const int axis : order) {
    extents.push_back(extents_[axis]);
    strides.push_back(strides_[axis]);
  }
  return view(std::move(extents), std::move(strides), offset_);
}

Array Array::diagonal(int first, int second) const {
  first = checked_axis(*this, first, "Array::diagonal");
  second = checked_axis(*this, second, "Array::diagonal");
  if (first == second)
    throw InputError("Array::diagonal", fmt::format("both axes are axis {}", first),
                     "name two different ones");
  Extents extents, strides;
  for (int axis = 0; axis < rank(); ++axis) {
    if (axis == first || axis == second) continue;
    extents.push_back(extents_[axis]);
    strides.push_back(strides_[axis]);
  }
  extents.push_back(std::min(extents_[first], extents_[second]));
  strides.push_back(extents.back() > 1 ? strides_[first] + strides_[second] : 1);
  return view(std::move(extents), std::move(strides), offset_);
}

}  // namespace opflow
