#include <opflow/core/expr/lexer.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/utf8.hpp>

namespace opflow::syntax {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }
bool is_keyword(std::string_view word) { return is_among(word, {"and", "or", "not", "true", "false"}); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Beyond ASCII, all but the blocks of signs and spaces: a pasted minus sign must not join two names.
bool is_letter(std::uint32_t c) {
  const auto in = [c](std::uint32_t first, std::uint32_t last) { return c >= first && c <= last; };
  if (c < 0xC0) return in('a', 'z') || in('A', 'Z') || c == '_' || c == U'µ';
  if (in(0x2080, 0x209C) || in(0x2100, 0x214F)) return true;  // Subscripts and letterlike symbols.
  return c != U'×' && c != U'÷' && !in(0x2000, 0x2BFF) && !in(0x3000, 0x3003) && !in(0xFE00, 0xFF20);
}

// Each of these gives the bytes of the token that `text` starts with, or zero.

std::size_t name_size(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size()) {
    const Character c = first_character(text.substr(size));
    if (!is_letter(c.code) && (size == 0 || !is_digit(text[size]))) break;
    size += c.bytes;
  }
  return size;
}

std::size_t skip_digits(std::string_view text, std::size_t from) {
  while (from < text.size() && is_digit(text[from])) ++from;
  return from;
}

std::size_t number_size(std::string_view text) {
  const auto has = [&](std::size_t i, char a, char b) {
    return i < text.size() && (text[i] == a || text[i] == b);
  };
  std::size_t size = skip_digits(text, 0);
  if (text.substr(size).starts_with('.')) size = skip_digits(text, size + 1);
  if (size == 0 || text.substr(0, size) == ".") return 0;
  if (!has(size, 'e', 'E')) return size;
  const std::size_t exponent = size + (has(size + 1, '+', '-') ? 2 : 1);
  const std::size_t end = skip_digits(text, exponent);
  return end > exponent ? end : size;
}

std::size_t string_size(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return 0;
  for (std::size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1)
    if (text[i] == text.front()) return i + 1;
  return 0;
}

std::size_t definition_size(std::string_view text) {
  const std::size_t size = text.starts_with('$') ? skip_digits(text, 1) : 0;
  return size > 1 ? size : 0;
}

std::size_t symbol_size(std::string_view text) {
  if (is_among(text.substr(0, 2), {"**", "//", "<=", ">=", "==", "!="})) return 2;
  return std::string_view("+-*/%^<>()[],;:=").find(text.front()) == std::string_view::npos ? 0 : 1;
}

InputError unexpected_character(std::string_view text, const Place& place) {
  const auto [code, bytes] = first_character(text);
  if (bytes == 0) return {place, "the text is not valid UTF-8", "save it as UTF-8"};
  if (code == '"' || code == '\'') return {place, "this quote is never closed", "add the closing quote"};
  std::string cause = "unexpected character";
  if (code > ' ' && code != 0x7F) cause += fmt::format(" '{}'", text.substr(0, bytes));
  if (code <= ' ' || code >= 0x7F) cause += fmt::format(" (U+{:04X})", code);
  switch (code) {
    case '&':
    case '|':
    case '!': return {place, cause, "the logical operators are written 'and', 'or' and 'not'"};
    case '?': return {place, cause, "a choice is written where(condition, a, b)"};
    case '.': return {place, cause, "an entry of a vector is written v[0], and a product dot(a, b)"};
    case '{':
    case '}': return {place, cause, "group with ( ) and write vectors with [ ]"};
    default: return {place, cause, "use ASCII spaces and operators: + - * / ^ and comparisons"};
  }
}

Token first_token(std::string_view text, int column, const Place& place) {
  using enum Token::Kind;
  const auto token = [&](Token::Kind kind, std::size_t size) {
    return Token{kind, text.substr(0, size), column};
  };
  if (const auto size = name_size(text)) return token(is_keyword(text.substr(0, size)) ? Symbol : Name, size);
  if (const auto size = number_size(text)) return token(Number, size);
  if (const auto size = symbol_size(text)) return token(Symbol, size);
  if (const auto size = string_size(text)) return token(String, size);
  if (const auto size = definition_size(text)) return token(Definition, size);
  throw unexpected_character(text, place.at_column(column));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, const Place& place, bool dotted_names) {
  std::vector<Token> tokens;
  int column = 1;
  const auto advance = [&](std::size_t bytes) {
    for (const char c : text.substr(0, bytes)) column += is_continuation(c) ? 0 : 1;
    text.remove_prefix(std::min(bytes, text.size()));
  };
  while (true) {
    advance(text.find_first_not_of(" \t\r\n"));
    if (text.empty()) break;
    tokens.push_back(first_token(text, column, place));
    if (Token& token = tokens.back(); dotted_names && token.kind == Token::Kind::Name)
      if (const std::string_view rest = text.substr(token.text.size()); rest.starts_with('.'))
        token.text = text.substr(0, token.text.size() + 1 + name_size(rest.substr(1)));
    advance(tokens.back().text.size());
  }
  tokens.push_back({Token::Kind::End, {}, column});
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && name_size(text) == text.size() && !is_keyword(text);
}

bool is_reserved(std::string_view name) { return is_among(name, {"x", "y", "z", "t", "n", "pi"}); }

std::string quote(std::string_view text) {
  std::string token = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') token += '\\';
    token += c;
  }
  return token + '"';
}

std::string unquote(std::string_view token) {
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); ++i) {
    const char next = token[i + 1];
    if (token[i] == '\\' && (next == '"' || next == '\'' || next == '\\')) ++i;
    text += token[i];
  }
  return text;
}

std::string shorten(std::string_view text, std::size_t width) {
  if (text.size() <= width) return std::string(text);
  while (width > 0 && is_continuation(text[width])) --width;
  return std::string(text.substr(0, width)) + "...";
}

}  // namespace opflow::syntax
