#include <opflow/io/mesh/scanner.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parse_number.hpp>

namespace opflow {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_utf8(std::string_view text) {
  int pending = 0;
  for (const char c : text) {
    const int ones = std::countl_one(static_cast<unsigned char>(c));
    if ((ones == 1) != (pending > 0) || ones > 4) return false;
    pending = ones == 1 ? pending - 1 : std::max(ones - 1, 0);
  }
  return pending == 0;
}

}  // namespace

Scanner::Scanner(std::string_view contents, std::string name) : contents_(contents), name_(std::move(name)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (contents.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
}

std::string_view Scanner::peek() const {
  std::size_t start = position_;
  while (start < contents_.size() && is_space(contents_[start])) ++start;
  std::size_t end = start;
  while (end < contents_.size() && !is_space(contents_[end])) ++end;
  return contents_.substr(start, end - start);
}

std::string_view Scanner::word() {
  const std::string_view next = peek();
  position_ = next.data() + next.size() - contents_.data();
  if (next.empty()) refuse_end();
  return next;
}

void Scanner::expect(std::string_view expected) {
  if (const std::string_view found = word(); found != expected) refuse_word(expected, found);
}

std::string_view Scanner::rest_of_line() {
  const std::size_t end = contents_.find_first_of("\r\n", position_);
  if (end == std::string_view::npos) refuse_end();
  const std::string_view line = contents_.substr(position_, end - position_);
  position_ = end + (contents_.substr(end, 2) == "\r\n" ? 2 : 1);
  return line;
}

std::string Scanner::quoted_line() {
  const std::string_view line = trimmed(rest_of_line());
  const bool quoted = line.size() >= 2 && line.front() == '"' && line.back() == '"';
  return as_utf8(quoted ? line.substr(1, line.size() - 2) : line);
}

void Scanner::skip_past(std::string_view marker) {
  const std::size_t found = contents_.find(marker, position_);
  if (found == std::string_view::npos) refuse(fmt::format("the file ends early, before {}", excerpt(marker)));
  position_ = found + marker.size();
}

void Scanner::use_binary(bool reversed) {
  binary_ = true;
  reversed_ = reversed;
  has_lines_ = false;
}

template <class T>
T Scanner::number() {
  if (binary_) {
    std::array<char, sizeof(T)> bytes{};
    if (contents_.size() - position_ < sizeof(T)) refuse_end();
    std::copy_n(&contents_[position_], sizeof(T), bytes.begin());
    position_ += sizeof(T);
    if (reversed_) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
  }
  const std::string_view text = word();
  if (const auto value = parse_number<T>(text.substr(text.starts_with('+') ? 1 : 0))) return *value;
  if (std::is_floating_point_v<T>) refuse_word("a number such as -1.5e-3", text);
  refuse_word(std::is_signed_v<T> ? "an integer" : "a count or a tag", text);
}

template std::int32_t Scanner::number();
template std::uint32_t Scanner::number();
template std::uint64_t Scanner::number();
template double Scanner::number();

std::size_t Scanner::check_count(std::uint64_t count, int numbers_each) const {
  const std::size_t left = contents_.size() - position_;
  const std::size_t least_bytes = binary_ ? 4 : 2;  // a digit and a space
  if (count > left / (least_bytes * numbers_each))
    refuse(
        fmt::format("the file ends early: {} entries are announced, but only {} bytes follow", count, left),
        "it is truncated or damaged: copy or save it again");
  return count;
}

void Scanner::refuse(std::string_view cause, std::string_view fix) const {
  const std::string_view read = contents_.substr(0, position_ == 0 ? 0 : position_ - 1);
  const std::string place = has_lines_ ? fmt::format("{}:{}", name_, 1 + std::ranges::count(read, '\n'))
                                       : fmt::format("{}, byte {}", name_, position_);
  throw InputError(place, cause, fix);
}

void Scanner::refuse_end() const { refuse("the file ends early", "it is truncated: copy or save it again"); }

void Scanner::refuse_word(std::string_view expected, std::string_view found) const {
  if (position_ == contents_.size()) refuse_end();
  refuse(fmt::format("expected {}, but found '{}'", expected, excerpt(found)),
         "check this entry and the counts before it, or save the mesh again");
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  for (const unsigned char c : text) {
    if (c >= 0x80) converted += static_cast<char>(0xc0 | c >> 6);
    converted += static_cast<char>(c >= 0x80 ? c & 0xbf : c);
  }
  return converted;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::string shown;
  for (const unsigned char c : text.substr(0, kLongest))
    shown += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  return text.size() > kLongest ? shown + "..." : shown;
}

}  // namespace opflow
