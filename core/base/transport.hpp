// What carries bytes between processes. Nothing here waits, so that every wait can also hear of failures.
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

/// In a collective pattern, the messages of each direction lie one after another in whole blocks.
enum class Pattern : std::uint8_t {
  Direct,
  /// An all-gather of one block. Every collective call starts with it, so different calls still match.
  Opening,
  /// One message comes in, from the root, which also has it as outgoing.
  Broadcast,
  AllGather,
  AllToAll,
  /// It has no messages, and adds a channel.
  Duplicate,
};

/// In bytes. MPI counts in ints, which would end at 2 GiB if they counted bytes.
constexpr std::size_t kBlock = 128;
constexpr std::size_t blocks_for(std::size_t bytes) { return (bytes + kBlock - 1) / kBlock; }

struct Messages {
  std::span<const Message> outgoing;
  std::span<const Message> incoming;
  /// Owns their bytes. A delivery that is given up keeps it for good, since the network may still use them.
  std::shared_ptr<const void> memory;
  /// Seconds to wait for them before the first pause. Many networks move a large message in fragments, and
  /// only while both sides look.
  double eagerness = 0;
  Pattern pattern = Pattern::Direct;
};

/// Messages on their way.
class Delivery {
 public:
  virtual ~Delivery() = default;
  /// Moves them on. Throws a RunError if the network fails, or a message is not the one expected.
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
  /// Channels 0 and 1 exist from the start. Each has its own order of collectives, and of the messages
  /// between two ranks.
  virtual std::unique_ptr<Delivery> start(int channel, const Messages& messages) = 0;

  virtual void announce(const std::string& text) = 0;
  virtual std::optional<Notice> next_notice() = 0;
  /// Kills all ranks.
  virtual void abort() = 0;
};

/// Throws the RunError for a rank that is in another call than this one.
[[noreturn]] void refuse_message(int rank);

/// A pause between two looks at something that has been awaited for so many seconds. It adds little to a
/// short wait, and leaves the core to others in a long one. Returns whether it slept.
bool pause_after(double seconds);

}  // namespace opflow
