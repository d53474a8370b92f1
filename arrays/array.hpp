// Arrays on a device, for kernels that are called by themselves.
#pragma once

#include <bit>
#include <complex>
#include <span>

#include <opflow/core/expr/type.hpp>
#include <opflow/solver/device.hpp>

OPFLOW_BEGIN_API

class Discretization;
class Field;

/// The C++ types that have a dtype.
template <class T>
concept ArrayEntry = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::same_as<T, std::complex<float>> ||
                     std::same_as<T, std::complex<double>>;

namespace detail {

template <ArrayEntry T>
OPFLOW_INTERNAL constexpr DType dtype_of() {
  if (std::same_as<T, bool>) return DType::Bool;
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  if (!std::integral<T>) return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  const DType narrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

}  // namespace detail

/// Python's start:stop:step. A negative bound counts from the end, and a bound beyond an end stops there.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// A strided view of a device's memory. Copies and views share their entries, which `const` does not protect,
/// so threads must order their writes. A device works in the order of the calls, and the host waits only to
/// read or write entries.
class Array {
 public:
  using Extents = std::vector<std::int64_t>;

  /// Makes zeros. The last axis varies fastest, and an array without axes has one entry.
  Array(DType dtype, const Extents& extents, const Device& device = Device::preferred());
  static Array uninitialized(DType dtype, const Extents& extents, const Device& device = Device::preferred());
  template <ArrayEntry T>
  explicit Array(const std::vector<T>& values, const Device& device = Device::preferred())
      : Array(uninitialized(detail::dtype_of<T>(), {std::ssize(values)}, device)) {
    write(values);
  }

  const Device& device() const;
  DType dtype() const { return dtype_; }
  int rank() const { return static_cast<int>(extents_.size()); }
  const Extents& extents() const { return extents_; }
  /// Counts entries, as offset() does.
  const Extents& strides() const { return strides_; }
  std::int64_t offset() const { return offset_; }
  std::int64_t size() const;
  bool is_contiguous() const;

  // Views. A negative axis or index counts from the end.
  /// Slices the first axes.
  Array slice(std::initializer_list<Slice> slices) const;
  Array slice(int axis, const Slice& slice) const;
  /// Drops the axis.
  Array at(int axis, std::int64_t index) const;
  Array operator[](std::int64_t index) const { return at(0, index); }
  /// One extent may be -1. Throws an InputError if the strides do not allow it; reshape a copy() then.
  Array reshape(Extents extents) const;
  /// Axis k of the result is axis order[k]. By default the axes are reversed.
  Array transposed(std::vector<int> order = {}) const;
  /// Replaces the two axes by a new last one.
  Array diagonal(int first = 0, int second = 1) const;
  Array view(Extents extents, Extents strides, std::int64_t offset) const;

  // Copies on the device, which convert as cast() does.
  Array copy(std::optional<DType> dtype = {}) const;
  /// Takes the same extents, or no axes. The two arrays may overlap.
  void assign(const Array& source) const;
  template <ArrayEntry T>
  void fill(T value) const {
    assign(Array(std::vector{value}, device())[0]);
  }

  // Copies to and from the host, last axis fastest. The receiving type must hold every value of the other.
  template <ArrayEntry T>
  std::vector<T> values() const {
    std::vector<Stored<T>> entries(size());
    read_bytes(detail::dtype_of<T>(), std::as_writable_bytes(std::span(entries)));
    if constexpr (std::same_as<T, bool>) return {entries.begin(), entries.end()};
    if constexpr (!std::same_as<T, bool>) return entries;
  }
  template <ArrayEntry T>
  T value() const {
    T entry;
    read_bytes(detail::dtype_of<T>(), std::as_writable_bytes(std::span(&entry, 1)));
    return entry;
  }
  template <ArrayEntry T>
  void write(std::span<const T> values) const {
    write_bytes(detail::dtype_of<T>(), std::as_bytes(values));
  }
  template <ArrayEntry T>
  void write(const std::vector<T>& values) const {
    if constexpr (std::same_as<T, bool>) {
      const std::vector<Stored<T>> bytes(values.begin(), values.end());
      write_bytes(DType::Bool, std::as_bytes(std::span(bytes)));
    } else {
      write(std::span(values));
    }
  }

  /// Waits for all work on the device.
  void wait() const;

  struct OPFLOW_INTERNAL Impl;
  OPFLOW_INTERNAL Array(Impl memory, DType dtype, const Extents& extents);
  const Impl& impl() const { return *impl_; }

 private:
  template <class T>
  using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

  void read_bytes(DType dtype, std::span<std::byte> bytes) const;
  void write_bytes(DType dtype, std::span<const std::byte> bytes) const;

  std::shared_ptr<const Impl> impl_;
  DType dtype_ = DType::Float64;
  Extents extents_;
  Extents strides_;
  std::int64_t offset_ = 0;
};

/// The array's axes are the domain's and then the shape's. The volume has the axes element and node, and
/// faces have element, face and node. Other domains have one axis, and so do these two where elements or
/// faces differ in shape.
Array to_array(const Discretization& dg, const Field& field);
/// The array may also be flat. The field is a copy with the array's dtype, and by default is a scalar on the
/// volume.
Field to_field(const Discretization& dg, const Array& array, const Type& type = {});

OPFLOW_END_API
