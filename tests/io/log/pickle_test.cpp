#include <opflow/io/log/pickle.hpp>

#include "support/catch.hpp"

using namespace opflow;
using namespace std::string_literals;

TEST_CASE("pickles have the bytes of Python's protocol 2, and are read back unless they are cut") {
  const auto [value, payload] = GENERATE(table<LogValue, std::string>({
      {std::monostate(), "N"},
      {true, "\x88"},
      {false, "\x89"},
      {4, "J\x04\0\0\0"s},
      {-2, "J\xfe\xff\xff\xff"},
      {std::int64_t{1} << 31, "\x8a\x08\0\0\0\x80\0\0\0\0"s},
      {0.25, "G\x3f\xd0\0\0\0\0\0\0"s},
      {"é"s, "X\x02\0\0\0\xc3\xa9"s},
  }));
  const std::string bytes = "\x80\x02" + payload + ".";
  CHECK(pickle(value) == bytes);
  CHECK(unpickle(bytes) == value);
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK(!unpickle(bytes.substr(0, size)));
}

TEST_CASE("a pickled function is only named, and a call is not even that") {
  CHECK(pickled_function(pickle_function("builtins", "max")) == "builtins.max");
  CHECK(!unpickle(pickle_function("builtins", "max")));
  const std::string call = "cbuiltins\nabs\n(I1\ntR.";
  CHECK(pickled_function(call).empty());
  CHECK(!unpickle(call));
  CHECK(!unpickle("X\xff\xff\xff\xff."));
  CHECK(!unpickle("\x93."));
}
