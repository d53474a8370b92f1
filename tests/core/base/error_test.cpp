#include <opflow/core/base/peers.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("an error within another place keeps its cause and its hint") {
  const InputError placed("a.msh:3", "wrong", "mend it");
  CHECK(parts_of_error([&] { throw InputError("key", placed); }) ==
        Parts{"key: a.msh:3", "wrong", "mend it"});
  CHECK(parts_of_error([&] { throw InputError("", placed); }) == Parts{"a.msh:3", "wrong", "mend it"});
  CHECK(std::string(RunError("key", InputError("wrong")).what()) == "key: wrong");
}

TEST_CASE("an error that is sent to other ranks keeps its kind and its parts") {
  const auto sent = [](const auto& error, std::optional<int> rank) {
    return [=] { throw_encoded(encode_error(std::make_exception_ptr(error)), rank); };
  };
  // The parts look like what lies between the parts of a message.
  const TypeError tricky("a: b", "c: d\n  hint: e", "f: g");
  CHECK(parts_of_error<TypeError>(sent(tricky, {})) == Parts{"a: b", "c: d\n  hint: e", "f: g"});
  CHECK(parts_of_error<TypeError>(sent(tricky, 2)) == Parts{"rank 2: a: b", "c: d\n  hint: e", "f: g"});
  CHECK(parts_of_error<RunError>(sent(RunError("rank 1", "full", "free some"), 2)) ==
        Parts{"rank 1", "full", "free some"});
  CHECK(parts_of_error<InternalError>(sent(InternalError("", "ours"), 2)) == Parts{"rank 2", "ours", ""});
  CHECK(parts_of_error<RunError>(sent(std::logic_error("foreign"), {})) == Parts{"", "foreign", ""});
  CHECK_THAT(parts_of_error<RunError>(sent(std::bad_alloc(), {}))[2], says("coarser mesh"));
}
