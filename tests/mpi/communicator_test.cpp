#include <future>
#include <numeric>
#include <thread>

#include <mpi.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/base/peers.hpp>

#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// One that a test may break.
Communicator fresh() {
  world();
  return from_mpi(MPI_COMM_WORLD);
}

/// Steps without end, unless something throws.
void run_on(const Communicator& ranks, const Expr& source, const std::vector<Observer>& observers = {}) {
  State state({box_mesh({.cells = {12}, .periodic = {true}}, ranks), 1, on_host()}, {{"u", x()}});
  Stepper(rk4(), {{"u", source - lift(jump(input("u")))}}, 1e-3)
      .advance(state, Steps{1'000'000'000}, observers);
}

}  // namespace

TEST_CASE("lists of any length reach the ranks that they are for") {
  const Communicator ranks = world();
  const int rank = ranks.rank(), size = ranks.size();
  const auto list = [](int from, int to) { return std::vector(std::size_t{20'000} * from + to, from - to); };
  std::vector<std::vector<int>> sent, expected, of_all;
  for (int other = 0; other < size; ++other) {
    sent.push_back(list(rank, other));
    expected.push_back(list(other, rank));
    of_all.push_back(list(other, 0));
    CHECK(broadcast(ranks, std::string(rank, 'x'), other) == std::string(other, 'x'));
  }
  CHECK((all_to_all(ranks, sent) == expected));
  CHECK((all_gather_lists(ranks, list(rank, 0)) == of_all));
}

TEST_CASE("lists arrive whole on either side of a block's length") {
  const Communicator ranks = world();
  const auto list = [](int rank, int size) {
    std::string text(size, ' ');
    std::iota(text.begin(), text.end(), rank);
    return text;
  };
  const int last = ranks.size() - 1;
  for (const int size : {0, 1, 112, 113, 128, 129, 1'000'000}) {
    CAPTURE(size);
    CHECK((broadcast(ranks, list(ranks.rank(), size), last) == list(last, size)));
    std::string joined;
    for (int rank = 0; rank <= last; ++rank) joined += list(rank, size);
    CHECK((all_gather_alike(ranks, list(ranks.rank(), size)) == joined));
  }
}

TEST_CASE("threads make collective calls side by side, each on its channel") {
  const Communicator ranks = world();
  const int size = ranks.size();
  const auto count_right = [&](const Communicator& channel, int step) {
    int right = 0;
    for (int i = 0; i < 20; ++i)
      right += sum_over_ranks(channel, step * i + ranks.rank()) == size * step * i + size * (size - 1) / 2;
    return right;
  };
  std::vector<std::future<int>> threads;
  for (int step = 1; step <= 3; ++step)
    threads.push_back(std::async(std::launch::async, count_right, new_channel(ranks), step));
  CHECK(count_right(ranks, 7) == 20);
  for (std::future<int>& thread : threads) CHECK(thread.get() == 20);
}

TEST_CASE("a channel serves again once no rank uses it") {
  const Communicator ranks = fresh();
  Communicator held = new_channel(ranks);
  const int first = held.impl().channel;
  if (ranks.rank() != 1) held = {};
  CHECK(new_channel(ranks).impl().channel != first);
  held = {};
  held = new_channel(ranks);
  CHECK(held.impl().channel == first);
  CHECK(sum_over_ranks(held, 1) == ranks.size());
}

TEST_CASE("a program can pass some of its ranks") {
  const int rank = world().rank();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  const Communicator ranks = from_mpi(half);
  MPI_Comm_free(&half);
  CHECK(ranks.rank() == rank / 2);
  const Discretization dg(box_mesh({.cells = {5}, .upper = {1.0 + rank % 2}}, ranks), 1, on_host());
  CHECK(dg.evaluate(maximum(x())).value() == 1 + rank % 2);
  CHECK_THROWS_WITH(from_mpi(MPI_COMM_NULL), says("is null"));
}

TEST_CASE("the ranks of a node share its cores and its memory") {
  const int size = world().size(), cores = tbb::info::default_concurrency();
  const auto threads = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  CHECK(static_cast<int>(threads) == std::max(cores / size, 1));
  CHECK(node_share().position == world().rank());
  CHECK(node_share().processes == size);
}

TEST_CASE("all ranks agree on the first error, and can go on") {
  const Communicator ranks = world();
  const auto fail_above_0 = [&] {
    if (ranks.rank() > 0) throw TypeError("wrong on " + std::to_string(ranks.rank()));
  };
  CHECK_THROWS_AS(ranks.agree(fail_above_0), TypeError);
  CHECK_THROWS_WITH(ranks.agree(fail_above_0), "rank 1: wrong on 1");
  CHECK_THROWS_WITH(ranks.agree([] { throw std::logic_error("everywhere"); }), "everywhere");
  CHECK_THROWS_WITH(fresh().guard([] { throw InputError("everywhere"); }), "everywhere");
  CHECK_NOTHROW(ranks.guard([] {}));
}

TEST_CASE("a failure on one rank wakes those that wait for it") {
  const Communicator ranks = fresh();
  const bool fails = ranks.rank() == 1;
  const auto program = [&](const std::string& place) {
    const auto fail_in = [&](const std::string& here) {
      if (fails && place == here) throw RunError("the disk is full");
    };
    fail_in("set-up");
    const HostFunction source{"source", {Domain::volume(), Shape{}}, [&](auto /*given*/, auto /*out*/) {
                                fail_in("host function");
                              }};
    const Observer observer{.on_step = [&](const StepRecord& record) {
      if (record.step == 2) fail_in("observer");
    }};
    run_on(ranks, call(source, {input("u")}), {observer});
  };
  const std::string place = GENERATE("set-up", "host function", "observer");
  CAPTURE(place);
  CHECK_THROWS_WITH(ranks.guard([&] { program(place); }), "rank 1: the disk is full");
  CHECK_THROWS_WITH(ranks.all_gather(0), says("the disk is full"));
}

TEST_CASE("ranks that make different calls are told so") {
  const Communicator ranks = fresh();
  const auto differ = [&] { ranks.rank() == 0 ? void(ranks.all_gather(1.0)) : void(ranks.all_gather(1.0F)); };
  CHECK_THROWS_WITH(ranks.guard(differ), says("make the same calls on all ranks"));
}

TEST_CASE("a rank in another kind of call is noticed") {
  const Communicator ranks = fresh();
  const std::string call = GENERATE("broadcast", "all-to-all", "message");
  CAPTURE(call);
  const auto differ = [&] {
    if (ranks.rank() != 0) return void(ranks.all_gather(1.0));
    if (call == "broadcast") return void(broadcast(ranks, std::vector{1.0}));
    if (call == "all-to-all") return void(all_to_all(ranks, std::vector<std::string>(ranks.size())));
    send(ranks, 1, std::vector{1.0});
    receive<std::vector<double>>(ranks, 1);
  };
  CHECK_THROWS_WITH(ranks.guard(differ), says("make the same calls on all ranks"));
}

TEST_CASE("a computation that not all ranks share is refused") {
  const Discretization dg(box_mesh({.cells = {12}}, world()), 1, on_host());
  CHECK_THROWS_WITH(dg.evaluate(world().rank() == 0 ? norm(x()) : maximum(x())),
                    says("different expressions"));
}

// It takes about 14 GB, so it runs only when it is asked for.
TEST_CASE("lists beyond 2 GiB arrive whole", "[.large]") {
  const Communicator ranks = world();
  const auto list = [](bool is_large) {
    return is_large ? std::string((std::size_t{1} << 31) + 1, 'x').append("end") : std::string("end");
  };
  const auto is_whole = [](const std::string& text) {
    return text.size() == (std::size_t{1} << 31) + 4 && text.ends_with("xend");
  };
  CHECK(is_whole(broadcast_bytes(ranks, list(ranks.rank() == 0), 0)));
  // The list of rank 1 lies behind the large one.
  std::vector<std::string> all = all_gather_bytes(ranks, list(ranks.rank() == 0));
  CHECK((is_whole(all[0]) && all[1] == "end"));
  if (ranks.rank() != 1) all[0] = "end";
  all = all_to_all_bytes(ranks, std::move(all));
  CHECK((all[0] == "end" && is_whole(all[1]) == (ranks.rank() == 0)));
}

TEST_CASE("without a launcher, MPI is left alone", "[.alone]") {
  CHECK(world().size() == 1);
  int initialised = 1;
  MPI_Initialized(&initialised);
  CHECK(initialised == 0);
  CHECK_THROWS_WITH(from_mpi(MPI_COMM_WORLD), says("not initialised"));
}

TEST_CASE("the ranks of a node take equal devices in turn", "[.twins]") {
  const int rank = world().rank();
  const std::vector<Device> all = Device::all();
  if (all.size() != 3 || all[0].name() != all[1].name())
    return void(std::puts("skipped: no two equal devices"));
  CHECK(Device::find(to_string(all[0].kind())) == all[rank % 2]);
  CHECK(Device::find("1") == all[1]);
}

TEST_CASE("a rank that ends early keeps no other waiting", "[.last]") {
  if (world().rank() == 1) return;
  CHECK_THROWS_WITH(run_on(world(), 0), says("rank 1 has ended"));
}

TEST_CASE("a computation on one rank alone ends a guarded program", "[.lonely]") {
  const Communicator ranks = fresh();
  // A first call waits on the caller's thread, and a later one on the discretization's.
  const bool is_first_call = GENERATE(true, false);
  const auto program = [&] {
    const BoundOperator size =
        bind({{"size", norm(input("c") * x())}}, {box_mesh({.cells = {12}}, ranks), 1, on_host()});
    if (!is_first_call) size({{"c", 1.0}});
    if (ranks.rank() == 0) size({{"c", 2.0}});
  };
  CHECK_THROWS_WITH(ranks.guard(program), says("has reached the end of guard(), but rank 0 still waits"));
}

TEST_CASE("work that outlives a guard may take long", "[.lonely]") {
  const Communicator ranks = fresh();
  const HostFunction slow{"slow", {Domain::volume(), Shape{}}, [&](auto given, auto out) {
                            if (ranks.rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(6));
                            std::ranges::copy(given[0], out.begin());
                          }};
  const BoundOperator peak = bind({{"peak", maximum(call(slow, {input("c") * x()}))}},
                                  {box_mesh({.cells = {12}}, ranks), 1, on_host()});
  CHECK_NOTHROW(ranks.guard([&] {
    const Future result = peak.submit({{"c", 2.0}});
    if (ranks.rank() == 0) CHECK(result["peak"].value() == 2);
  }));
}
