#ifdef OPFLOW_WITH_MPI
#include <opflow/backends/mpi/mpi_transport.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <deque>
#include <list>

#include <mpi.h>

#include <opflow/backends/mpi/placement.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/peers.hpp>

namespace opflow::mpi {
namespace {

constexpr std::size_t kLargestPiece = std::size_t{1} << 30;

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw RunError("MPI", text.data(), "check the network, and that all ranks are still running");
}

/// Keeps memory that MPI may use until the process ends.
void keep_for_good(std::shared_ptr<const void> memory) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::shared_ptr<const void>>();
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(memory));
}

MPI_Comm duplicate(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  check(MPI_Comm_dup(original, &copy));
  check(MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN));
  return copy;
}

MPI_Datatype block_type() {
  static MPI_Datatype block = [] {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    check(MPI_Type_contiguous(kBlock, MPI_BYTE, &made));
    check(MPI_Type_commit(&made));
    return made;
  }();
  return block;
}

/// One direction of a collective, as MPI takes it.
struct Blocks {
  explicit Blocks(std::span<const Message> messages)
      : memory(messages.empty() ? nullptr : messages[0].bytes.data()) {
    for (std::size_t end = 0; const Message& message : messages) {
      starts.push_back(static_cast<int>(end));
      end += counts.emplace_back(std::min<std::size_t>(blocks_for(message.bytes.size()), INT_MAX));
      if (end >= INT_MAX) throw RunError("MPI", "a rank would move 256 GiB in one call", "use more ranks");
    }
  }

  std::byte* memory;
  std::vector<int> counts, starts;
};

struct Channel {
  MPI_Comm communicator = MPI_COMM_NULL;
  /// Of its messages. It counts the calls that have been opened, as far as any MPI's tags go.
  int tag = 0;
};

// The analyser expects each request to be waited for in the function that makes it.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
class MpiDelivery : public Delivery {
 public:
  MpiDelivery(const Channel& channel, std::shared_ptr<const void> memory)
      : channel_(channel), memory_(std::move(memory)) {}
  MpiDelivery(const MpiDelivery&) = delete;
  MpiDelivery& operator=(const MpiDelivery&) = delete;

  /// The request of a collective can be neither cancelled nor freed, and may yet complete.
  ~MpiDelivery() override {
    if (pieces_.empty() && collective_ == MPI_REQUEST_NULL) return;
    for (Piece& piece : pieces_)
      if (piece.request != MPI_REQUEST_NULL) MPI_Request_free(&piece.request);
    keep_for_good(std::move(memory_));
    keep_for_good(std::move(blocks_));
  }

  void post(const Message& message, bool is_incoming) {
    const auto [communicator, tag] = channel_;
    std::span<std::byte> rest = message.bytes;
    do {
      const auto bytes = static_cast<int>(std::min(rest.size(), kLargestPiece));
      MPI_Request& request = pieces_.emplace_back(Piece{message.rank, is_incoming, bytes}).request;
      check(is_incoming ? MPI_Irecv(rest.data(), bytes, MPI_BYTE, message.rank, tag, communicator, &request)
                        : MPI_Isend(rest.data(), bytes, MPI_BYTE, message.rank, tag, communicator, &request));
      rest = rest.subspan(bytes);
    } while (!rest.empty());
  }

  /// `added` gets the communicator that a duplication makes.
  int post_collective(const Messages& messages, MPI_Comm* added) {
    blocks_ = std::make_shared<std::pair<Blocks, Blocks>>(messages.outgoing, messages.incoming);
    const auto& [out, in] = *blocks_;
    MPI_Comm ranks = channel_.communicator;
    MPI_Datatype block = block_type();
    is_opening_ = messages.pattern == Pattern::Opening;
    switch (messages.pattern) {
      case Pattern::Opening:
        return MPI_Iallgather(out.memory, 1, block, in.memory, 1, block, ranks, &collective_);
      case Pattern::Broadcast:
        std::ranges::copy(messages.outgoing[0].bytes, in.memory);
        return MPI_Ibcast(in.memory, in.counts[0], block, messages.incoming[0].rank, ranks, &collective_);
      case Pattern::AllGather:
        return MPI_Iallgatherv(out.memory, out.counts[0], block, in.memory, in.counts.data(),
                               in.starts.data(), block, ranks, &collective_);
      case Pattern::AllToAll:
        return MPI_Ialltoallv(out.memory, out.counts.data(), out.starts.data(), block, in.memory,
                              in.counts.data(), in.starts.data(), block, ranks, &collective_);
      default: return MPI_Comm_idup(ranks, added, &collective_);
    }
  }

  bool done() override {
    while (!pieces_.empty() && has_arrived(pieces_.back())) pieces_.pop_back();
    int complete = 0, stray = 0;
    MPI_Status status;
    check(MPI_Test(&collective_, &complete, MPI_STATUS_IGNORE));
    // A message that was due before this call is from a rank that is in another.
    if (is_opening_ && complete == 0)
      check(MPI_Iprobe(MPI_ANY_SOURCE, channel_.tag, channel_.communicator, &stray, &status));
    if (stray != 0) refuse_message(status.MPI_SOURCE);
    return complete != 0 && pieces_.empty();
  }

  /// A rank that has left after an opening has done its share, while others may take long over theirs.
  bool waits_for(int rank) const override {
    return is_opening_ || (!pieces_.empty() && pieces_.back().rank == rank);
  }

 private:
  struct Piece {
    int rank;
    bool is_incoming;
    int bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool has_arrived(Piece& piece) {
    int arrived = 0, kind = 0, bytes = 0;
    MPI_Status status;
    const int code = MPI_Test(&piece.request, &arrived, &status);
    MPI_Error_class(code, &kind);
    if (kind == MPI_ERR_TRUNCATE) refuse_message(piece.rank);
    check(code);
    if (arrived == 0 || !piece.is_incoming) return arrived != 0;
    check(MPI_Get_count(&status, MPI_BYTE, &bytes));
    if (bytes != piece.bytes) refuse_message(piece.rank);
    return true;
  }

  Channel channel_;
  std::shared_ptr<const void> memory_;
  /// A look at one moves all of them on.
  std::vector<Piece> pieces_;
  std::shared_ptr<std::pair<Blocks, Blocks>> blocks_;
  MPI_Request collective_ = MPI_REQUEST_NULL;
  bool is_opening_ = false;
};

class MpiTransport : public Transport {
 public:
  explicit MpiTransport(MPI_Comm original)
      : notices_(duplicate(original)), channels_{{duplicate(original)}, {duplicate(original)}} {
    check(MPI_Comm_rank(original, &rank_));
    check(MPI_Comm_size(original, &size_));
  }

  /// Collective. Only for one on which nothing is pending.
  void close() {
    for (Channel& channel : channels_) check(MPI_Comm_free(&channel.communicator));
    check(MPI_Comm_free(&notices_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::unique_ptr<Delivery> start(int channel, const Messages& messages) override {
    if (has_left_)
      throw RunError("MPI", "it has been finalised, but opflow still has messages to send",
                     "destroy all discretizations and fields before MPI_Finalize");
    constexpr int kTags = 32768;
    std::unique_lock lock(mutex_);
    auto delivery = std::make_unique<MpiDelivery>(channels_.at(channel), messages.memory);
    if (messages.pattern == Pattern::Opening) ++channels_[channel].tag %= kTags;
    MPI_Comm* added =
        messages.pattern == Pattern::Duplicate ? &channels_.emplace_back().communicator : nullptr;
    lock.unlock();
    if (messages.pattern != Pattern::Direct) {
      check(delivery->post_collective(messages, added));
      return delivery;
    }
    for (const Message& message : messages.incoming) delivery->post(message, true);
    for (const Message& message : messages.outgoing) delivery->post(message, false);
    return delivery;
  }

  void announce(const std::string& text) override {
    if (has_left_) return;
    const auto kept = std::make_shared<std::string>(text);
    MpiDelivery never_awaited({notices_}, kept);
    for (int rank = 0; rank < size_; ++rank)
      if (rank != rank_) never_awaited.post({rank, std::as_writable_bytes(std::span(*kept))}, false);
  }

  std::optional<Notice> next_notice() override {
    int found = 0, bytes = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    check(MPI_Improbe(MPI_ANY_SOURCE, 0, notices_, &found, &message, &status));
    if (found == 0) return std::nullopt;
    check(MPI_Get_count(&status, MPI_BYTE, &bytes));
    Notice notice{status.MPI_SOURCE, std::string(bytes, '\0')};
    check(MPI_Mrecv(notice.text.data(), bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    return notice;
  }

  void abort() override { MPI_Abort(notices_, 1); }

  void start_leaving() { check(MPI_Ibarrier(notices_, &leaving_)); }

  /// Whether all ranks are leaving. If they take long, they may be waiting for this one, and are told.
  bool can_leave(double waited) {
    constexpr double kPatience = 2;
    int done = 0;
    check(MPI_Test(&leaving_, &done, MPI_STATUS_IGNORE));
    if (done == 0 && waited > kPatience) announce("");
    if (done != 0 || waited > kPatience) has_left_ = true;
    return done != 0;
  }

 private:
  /// Also for the barrier at which ranks leave.
  MPI_Comm notices_;
  std::mutex mutex_;
  std::deque<Channel> channels_;
  int rank_ = 0;
  int size_ = 1;
  MPI_Request leaving_ = MPI_REQUEST_NULL;
  std::atomic<bool> has_left_ = false;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

/// They stay until MPI ends: other ranks may be waiting on one that this rank has let go of.
std::list<std::shared_ptr<MpiTransport>>& transports() {
  static auto* const all = new std::list<std::shared_ptr<MpiTransport>>();
  return *all;
}

int leave(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) try {
  for (const auto& transport : transports()) transport->start_leaving();
  for (const Stopwatch waited; !transports().empty(); pause_after(waited.seconds()))
    transports().remove_if([&](const auto& transport) { return transport->can_leave(waited.seconds()); });
  return MPI_SUCCESS;
} catch (const Error&) {
  return MPI_ERR_OTHER;
}

/// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, whoever calls it.
void leave_with_mpi() {
  int key = 0;
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr));
  check(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
}

void share_the_node(MPI_Comm communicator) {
  MPI_Comm node = MPI_COMM_NULL;
  check(MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  const auto transport = std::make_shared<MpiTransport>(node);
  take_share(communicator_on(transport));
  transport->close();
  check(MPI_Comm_free(&node));
}

bool is_finalised() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised != 0;
}

void require_usable(MPI_Comm communicator) {
  const auto refuse = [](std::string_view cause) {
    throw InputError("MPI", cause,
                     "call MPI_Init_thread with MPI_THREAD_MULTIPLE first, or leave that to world()");
  };
  if (!is_initialised() || is_finalised()) refuse("it is not initialised");
  int threads = 0, joins_two_groups = 0;
  check(MPI_Query_thread(&threads));
  if (threads < MPI_THREAD_MULTIPLE) refuse("it is not initialised for calls from several threads");
  if (communicator != MPI_COMM_NULL) check(MPI_Comm_test_inter(communicator, &joins_two_groups));
  if (communicator == MPI_COMM_NULL || joins_two_groups != 0)
    throw InputError("from_mpi", "the communicator is null, or joins two groups",
                     "pass one that this process is a member of, such as MPI_COMM_WORLD");
}

Communicator wrap(MPI_Comm communicator) {
  require_usable(communicator);
  const auto transport = std::make_shared<MpiTransport>(communicator);
  share_the_node(communicator);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (transports().empty()) leave_with_mpi();
  transports().push_back(transport);
  return communicator_on(transport);
}

}  // namespace

bool is_initialised() {
  int initialised = 0;
  MPI_Initialized(&initialised);
  return initialised != 0;
}

Communicator world_communicator() {
  if (!is_initialised()) {
    int threads = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threads));
    std::atexit([] {
      std::fflush(nullptr);  // The launcher may kill this rank as soon as another has ended.
      if (!is_finalised()) MPI_Finalize();
    });
  }
  return wrap(MPI_COMM_WORLD);
}

Communicator from_handle(const void* handle, std::size_t bytes) {
  if (bytes != sizeof(MPI_Comm))
    throw InputError("from_mpi", "the argument is no MPI_Comm of the MPI that opflow was built with",
                     "build opflow and the program with the same MPI");
  return wrap(*static_cast<const MPI_Comm*>(handle));
}

}  // namespace opflow::mpi
#endif
