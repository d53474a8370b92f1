// Arrays on a device, for kernels that are called by themselves.
#pragma once

#include <bit>
#include <complex>
#include <span>

#include <opflow/core/expr/type.hpp>
#include <opflow/solver/device.hpp>

namespace opflow {

class Discretization;
class Field;

/// The C++ types that have a dtype.
template <class T>
concept ArrayEntry = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::same_as<T, std::complex<float>> ||
                     std::same_as<T, std::complex<double>>;

namespace detail {

template <ArrayEntry T>
constexpr DType dtype_of() {
  if (std::same_as<T, bool>) return DType::Bool;
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  if (!std::integral<T>) return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  const DType narrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

}  // namespace detail

/// start:stop:step, as in Python: a negative bound counts from the end, and one beyond an end stops there.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// A view of a device's memory. Copies and views share their entries, and `const` protects only the view.
/// Work on a device takes effect in the order in which it was asked for; only reading and writing wait.
class Array {
 public:
  using Extents = std::vector<std::int64_t>;

  /// Zeros, with the last axis varying fastest. Without axes it has one entry.
  Array(DType dtype, const Extents& extents, const Device& device = Device::preferred());
  /// The same with any contents.
  static Array uninitialized(DType dtype, const Extents& extents, const Device& device = Device::preferred());
  /// One axis, with these values.
  template <ArrayEntry T>
  explicit Array(const std::vector<T>& values, const Device& device = Device::preferred())
      : Array(uninitialized(detail::dtype_of<T>(), {std::ssize(values)}, device)) {
    write(values);
  }

  const Device& device() const;
  DType dtype() const { return dtype_; }
  int rank() const { return static_cast<int>(extents_.size()); }
  const Extents& extents() const { return extents_; }
  /// In entries, as the offset is.
  const Extents& strides() const { return strides_; }
  /// Of the entry whose indices are all 0, from the start of the memory.
  std::int64_t offset() const { return offset_; }
  std::int64_t size() const;
  /// Whether the entries follow one another, the last axis fastest.
  bool is_contiguous() const;

  // Views. A negative axis or index counts from the end.
  /// A slice for each of the first axes.
  Array slice(std::initializer_list<Slice> slices) const;
  Array slice(int axis, const Slice& slice) const;
  /// Without the axis.
  Array at(int axis, std::int64_t index) const;
  Array operator[](std::int64_t index) const { return at(0, index); }
  /// One extent may be -1. Throws an InputError if no strides can do it; a copy() always can.
  Array reshape(Extents extents) const;
  /// Axis k of the result is axis order[k]. By default the axes are reversed.
  Array transposed(std::vector<int> order = {}) const;
  /// The two axes give way to a new last one.
  Array diagonal(int first = 0, int second = 1) const;
  /// Any view that stays within the same memory.
  Array view(Extents extents, Extents strides, std::int64_t offset) const;

  // On the device. These convert as cast() does.
  Array copy() const { return copy(dtype_); }
  Array copy(DType dtype) const;
  /// `source` has the same extents, or no axes. The two may overlap.
  void assign(const Array& source) const;
  template <ArrayEntry T>
  void fill(T value) const {
    assign(Array(std::vector{value}, device())[0]);
  }

  // To and from the host, the last axis fastest. The type that receives must hold every value of the other.
  template <ArrayEntry T>
  std::vector<T> values() const {
    std::vector<Stored<T>> entries(size());
    read_bytes(detail::dtype_of<T>(), std::as_writable_bytes(std::span(entries)));
    if constexpr (std::same_as<T, bool>) return {entries.begin(), entries.end()};
    if constexpr (!std::same_as<T, bool>) return entries;
  }
  /// The only entry.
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

  /// Until all work that its device has been given is done.
  void wait() const;

  struct Impl;
  Array(Impl memory, DType dtype, const Extents& extents);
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

/// A copy on the discretization's device. Its axes are the domain's and then the shape's: element and node
/// for the volume, and element, face and node for faces. Elements, points and a boundary's nodes have one
/// axis.
Array to_array(const Discretization& dg, const Field& field);
/// A copy, of the array's dtype. The array has those axes, or just one. Parts that `type` leaves open are
/// those of a scalar on the volume.
Field to_field(const Discretization& dg, const Array& array, const Type& type = {});

}  // namespace opflow
