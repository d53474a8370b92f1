#include <opflow/io/log/pickle.hpp>

#include <bit>
#include <utility>

#include <fmt/core.h>

namespace opflow {
namespace {

std::string little_endian(std::uint64_t bits, int bytes) {
  std::string out;
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(bits >> (8 * i));
  return out;
}

// The opcodes are those of Python's pickletools: NONE, NEWTRUE, NEWFALSE, BININT, LONG1, BINFLOAT,
// BINUNICODE.
std::string payload(std::monostate) { return "N"; }

std::string payload(bool value) { return value ? "\x88" : "\x89"; }

std::string payload(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return std::in_range<std::int32_t>(value) ? "J" + little_endian(bits, 4)
                                            : "\x8a\x08" + little_endian(bits, 8);
}

std::string payload(double value) {
  const std::string bytes = little_endian(std::bit_cast<std::uint64_t>(value), 8);
  return "G" + std::string(bytes.rbegin(), bytes.rend());
}

std::string payload(const std::string& value) { return "X" + little_endian(value.size(), 4) + value; }

}  // namespace

std::string pickle(const LogValue& value) {
  return "\x80\x02" + std::visit([](const auto& plain) { return payload(plain); }, value) + ".";
}

std::string pickle_function(std::string_view module, std::string_view name) {
  return fmt::format("\x80\x02{}{}\n{}\n.", 'c', module, name);
}

}  // namespace opflow
