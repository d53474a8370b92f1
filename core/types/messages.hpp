// The wording that type errors share.
#pragma once

#include <string_view>

#include <opflow/core/types/network.hpp>

namespace opflow::typing {

/// What decided one part of a node's type.
struct Source {
  /// The node whose type is being explained.
  const Node& subject;
  /// An input with an argument, an annotation, a use, or an operation that always gives this.
  const Node& cause;
  /// Whether `cause` is above the node that it decided, as annotations and uses are.
  bool imposed;

  bool is_argument() const { return !imposed && cause.argument; }
};

struct Mistake {
  std::string cause;
  std::string fix;
  /// "dtype", "domain" or "shape", and where the values involved got theirs.
  std::string_view part;
  std::vector<Source> sources;
};

/// Throws the TypeError for a mistake at `e`.
[[noreturn]] void reject(const Expr& e, std::string cause, std::string fix);
[[noreturn]] void reject(const Expr& e, const Mistake& mistake);
/// The same, but where the mistake goes back to exactly one argument, the message starts from that.
[[noreturn]] void reject_use(const Expr& e, const Mistake& mistake);

/// The abbreviated expression, in quotes.
std::string quoted(const Expr& e);
/// " at place", or nothing.
std::string at(const Expr& e);
/// The operator or function at the top of `e`, as a sentence would name it.
std::string operation(const Expr& e);
/// "cannot add a to b", in the words that suit the operation of `e`.
std::string cannot_combine(const Expr& e, const std::string& a, const std::string& b);
/// "the flux of 'u'", for an Expect node.
std::string role_of(const Expr& expectation);

}  // namespace opflow::typing
