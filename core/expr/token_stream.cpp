#include <opflow/core/expr/token_stream.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parse_number.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow::syntax {
namespace {

std::string spelling(const Token& token) {
  return token.kind == Token::Kind::String ? unquote(token.text) : std::string(token.text);
}

std::optional<DType> any_dtype(const Token& token) {
  const std::optional<DType> built_in = find_dtype(spelling(token));
  return built_in ? built_in : find_user_dtype(spelling(token));
}

bool is_word(const Token& token) {
  return token.kind == Token::Kind::Name || token.kind == Token::Kind::String;
}

}  // namespace

const Token& TokenStream::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool TokenStream::accept(std::string_view symbol) {
  if (!peek().is(symbol)) return false;
  next();
  return true;
}

void TokenStream::expect(std::string_view symbol, std::string_view fix) {
  if (!accept(symbol)) expected(fmt::format("'{}'", symbol), fix);
}

void TokenStream::close(const Token& opening) {
  if (accept(opening.is("[") ? "]" : ")")) return;
  const bool juxtaposed =
      peek().kind == Token::Kind::Name || peek().kind == Token::Kind::Number || peek().is("(");
  expected(opening.is("[") ? "']'" : "')'",
           juxtaposed ? "put an operator or a comma between the two values; a product needs '*'"
                      : fmt::format("close the '{}' at column {}", opening.text, opening.column));
}

std::string TokenStream::string(std::string_view fix) {
  if (peek().kind != Token::Kind::String) expected("a name in quotes", fix);
  return unquote(next().text);
}

DType TokenStream::dtype() {
  if (!is_word(peek())) expected("a dtype", suggest("", dtype_names()));
  const Token& token = next();
  if (const auto found = any_dtype(token)) return *found;
  const std::string name = shorten(spelling(token));
  fail(token, fmt::format("unknown dtype '{}'", name), suggest(name, dtype_names()));
}

Shape TokenStream::shape(const Token& opening) {
  Shape shape;
  if (accept("]")) return shape;
  do {
    const std::optional<int> extent = parse_number<int>(peek().text);
    if (!extent || *extent < 1) expected("a positive whole number", "a shape is written [3] or [3, 3]");
    shape.extents.push_back(*extent);
    next();
  } while (accept(","));
  close(opening);
  return shape;
}

std::optional<Domain> TokenStream::domain() {
  const std::string word = spelling(peek());
  for (Domain simple : {Domain::scalar(), Domain::element(), Domain::volume(), Domain::faces()}) {
    if (word != to_string(simple)) continue;
    next();
    if (simple.kind >= Domain::Kind::Volume) simple.quadrature = grid();
    return simple;
  }
  if (word == "points") return points();
  if (word != "boundary") return std::nullopt;
  constexpr std::string_view kUsage = "write boundary(\"name\")";
  next();
  expect("(", kUsage);
  Domain boundary = Domain::boundary(string(kUsage));
  expect(")", kUsage);
  boundary.quadrature = grid();
  return boundary;
}

Domain TokenStream::points() {
  constexpr std::string_view kUsage = "write points(\"name\", count)";
  next();
  expect("(", kUsage);
  std::string name = string(kUsage);
  expect(",", kUsage);
  const std::optional<int> count = parse_number<int>(peek().text);
  if (!count) expected("a count", kUsage);
  next();
  expect(")", kUsage);
  return Domain::points(std::move(name), *count);
}

int TokenStream::grid() {
  constexpr std::string_view kUsage = "the points of a quadrature rule of degree 6 are written volume(6)";
  if (!accept("(")) return 0;
  const std::optional<int> degree = parse_number<int>(peek().text);
  if (!degree || *degree < 1 || *degree > Domain::kMaxQuadrature)
    expected(fmt::format("a degree from 1 to {}", Domain::kMaxQuadrature), kUsage);
  next();
  expect(")", kUsage);
  return *degree;
}

void TokenStream::type_part(Type& type) {
  const Token& first = peek();
  const auto set = [&](auto& part, auto value) {
    if (part) fail(first, "this part of the type is given twice", "give at most one dtype, domain and shape");
    part = std::move(value);
  };
  if (accept("[")) return set(type.shape, shape(first));
  if (const auto found = domain()) return set(type.domain, *found);
  if (is_word(first) && any_dtype(first)) return set(type.dtype, dtype());
  std::vector<std::string> words = dtype_names();
  words.insert(words.end(), {"scalar", "element", "volume", "faces", "boundary", "points"});
  expected("a dtype, a domain or a shape", suggest(shorten(spelling(first)), words));
}

Expr TokenStream::number(const Token& token, bool negative) const {
  const std::string text = fmt::format("{}{}", negative ? "-" : "", token.text);
  if (const auto integer = parse_number<std::int64_t>(text)) return {Op::Literal, {}, *integer, place(token)};
  if (const auto real = parse_number<double>(text)) return {Op::Literal, {}, *real, place(token)};
  fail(token, fmt::format("the number {} is out of range", shorten(text)),
       "magnitudes go from 5e-324 to 1.7e308; infinity is written inf()");
}

void TokenStream::fail(const Token& token, std::string_view cause, std::string_view fix) const {
  throw InputError(place(token), cause, fix);
}

void TokenStream::expected(std::string_view what, std::string_view fix) const {
  const Token& token = peek();
  const std::string found = token.kind == Token::Kind::End ? "the end" : "'" + shorten(token.text) + "'";
  fail(token, fmt::format("expected {} but found {}", what, found),
       token.is("=") ? "the comparisons are == != < <= > >=" : fix);
}

}  // namespace opflow::syntax
