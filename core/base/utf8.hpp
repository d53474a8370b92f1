#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace opflow {

constexpr bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

struct Character {
  std::uint32_t code = 0;
  /// Zero where the bytes are not UTF-8.
  std::size_t bytes = 0;
};

/// `text` is not empty.
inline Character first_character(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  std::uint32_t code = lead & (0x7FU >> bytes);
  for (const char c : text.substr(1, bytes - 1)) {
    if (!is_continuation(c)) return {};
    code = code << 6 | (c & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeastCode[bytes] || code > 0x10FFFF || surrogate ? Character{} : Character{code, bytes};
}

}  // namespace opflow
