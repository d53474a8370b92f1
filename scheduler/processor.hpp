// A device without a mesh: its memory, and procedures that run on it.
#pragma once

#include <future>

#include <opflow/core/kernel/code.hpp>
#include <opflow/core/kernel/device_traits.hpp>

namespace opflow {

class Buffer {
 public:
  virtual ~Buffer() = default;
};

/// A point in the device's order of work.
class Event {
 public:
  virtual ~Event() = default;
  virtual bool done() const = 0;
  virtual void wait() const = 0;
};

/// In bytes.
struct Capacity {
  std::int64_t total;
  std::int64_t largest_buffer;
};

/// A procedure, built for one processor.
class Loaded {
 public:
  /// A buffer for a pointer, which may be null if it is not used. Else a number of the parameter's dtype.
  struct Argument {
    const Buffer* buffer = nullptr;
    kernel::Word number = {};
  };
  using Groups = std::array<std::int64_t, 3>;

  virtual ~Loaded() = default;
  /// The most work-items that a group of this kernel can have. It can be fewer than the device allows.
  virtual int largest_group() const = 0;
  /// Whether it was in no cache.
  virtual bool was_compiled() const { return false; }
  /// Runs so many work-groups along each axis, which may be none. They may still be at work on return.
  virtual void launch(const Groups& groups, std::span<const Argument> arguments) = 0;
};

inline Loaded::Argument integer_argument(std::int64_t value) { return {.number = {.integer = value}}; }

/// Work takes effect in the order in which it is asked for. All members are safe from several threads.
class Processor {
 public:
  virtual ~Processor() = default;

  virtual const DeviceTraits& traits() const = 0;
  virtual Capacity capacity() const = 0;

  /// Aligned for any vector. Throws a RunError if the device is out of memory. A buffer may be destroyed as
  /// soon as its last user has been launched.
  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;
  /// These two wait.
  virtual void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(const Buffer& buffer, std::size_t offset, std::span<std::byte> bytes) = 0;

  /// What load() would build; empty on the host.
  virtual std::string source(const code::Procedure& /*procedure*/) const { return {}; }
  /// Throws an InputError if the procedure needs more than the device has.
  virtual std::unique_ptr<Loaded> load(const code::Procedure& procedure) = 0;
  /// Done once everything asked for so far is.
  virtual std::unique_ptr<Event> mark() = 0;
};

/// A buffer that holds these values.
template <class T>
std::unique_ptr<Buffer> uploaded(Processor& processor, const std::vector<T>& values) {
  std::unique_ptr<Buffer> buffer = processor.allocate(values.size() * sizeof(T));
  processor.write(*buffer, 0, std::as_bytes(std::span(values)));
  return buffer;
}
/// The same in float64 or float32.
inline std::unique_ptr<Buffer> uploaded(Processor& processor, const std::vector<double>& values,
                                        DType dtype) {
  if (dtype == DType::Float64) return uploaded(processor, values);
  return uploaded(processor, std::vector<float>(values.begin(), values.end()));
}

std::size_t local_bytes(const code::Procedure& procedure);
/// Throws an InputError for groups or local memory that the device called `name` does not have.
void check_limits(const code::Procedure& procedure, const DeviceTraits& device, std::string_view name);

}  // namespace opflow
