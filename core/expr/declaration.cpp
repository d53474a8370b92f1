#include <opflow/core/expr/declaration.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/token_stream.hpp>

namespace opflow {

using namespace syntax;

std::pair<std::string, Type> parse_declaration(std::string_view text, const Place& place) {
  constexpr std::string_view kUsage = R"(a declaration is written "p", "u[3]" or "v[2]: float64")";
  TokenStream in(text, place);
  if (in.peek().kind != Token::Kind::Name) in.expected("a name", kUsage);
  const std::string name(in.next().text);
  check_name(name, place);
  Type type(Shape{});
  while (in.peek().is("["))
    for (const int extent : in.shape(in.next()).extents) type.shape->extents.push_back(extent);
  if (in.accept(":")) type.dtype = in.dtype();
  if (in.peek().kind != Token::Kind::End) in.expected("the end of the declaration", kUsage);
  return {name, type};
}

void check_name(std::string_view name, const Place& place) {
  if (is_reserved(name))
    throw InputError(place, fmt::format("the name '{}' is reserved", name),
                     "x, y, z, t, n and pi are built in; choose another name");
  if (!is_name(name))
    throw InputError(place, fmt::format("'{}' cannot be the name of a value", shorten(name)),
                     "use letters, digits and '_', with no digit first; "
                     "and, or, not, true and false are taken");
}

}  // namespace opflow
