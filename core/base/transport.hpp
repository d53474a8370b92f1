// What carries bytes between processes. Collectives and the handling of failures are built on this alone.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace opflow {

/// To or from another rank.
struct Message {
  int rank;
  std::span<std::byte> bytes;
};

struct Messages {
  std::span<const Message> outgoing;
  std::span<const Message> incoming;
  /// Owns their bytes. A delivery that is given up keeps it for good, since the network may still use them.
  std::shared_ptr<const void> memory;
  /// Seconds to wait for them before the first pause. Many networks move a large message in fragments, and
  /// only while both sides look.
  double eagerness = 0;
};

/// Messages on their way.
class Delivery {
 public:
  virtual ~Delivery() = default;
  /// Moves them on. Throws a RunError if the network fails, or one has another size than was expected.
  virtual bool done() = 0;
  virtual bool waits_for(int rank) const = 0;
};

/// Something that one rank tells all others, unasked. An empty text says that it has ended.
struct Notice {
  int rank;
  std::string text;
};

/// Safe from several threads.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// They count from 0. Messages between two ranks on one channel keep their order.
  virtual int channels() const = 0;
  virtual std::unique_ptr<Delivery> start(int channel, const Messages& messages) = 0;

  /// These two do not wait.
  virtual void announce(const std::string& text) = 0;
  virtual std::optional<Notice> next_notice() = 0;
  /// Kills all ranks.
  virtual void abort() = 0;
};

/// A pause between two looks at something that has been awaited for so many seconds. It adds little to a
/// short wait, and leaves the core to others in a long one. Returns whether it slept.
bool pause_after(double seconds);

}  // namespace opflow
