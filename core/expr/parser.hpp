// The operator language as text.
#pragma once

#include <string_view>

#include <opflow/core/expr/language.hpp>

namespace opflow {

/// What the names in a text mean.
struct Scope {
  /// Gives the value of a name other than x, y, z, t, n and pi, or throws an InputError.
  /// Without it every such name is an input.
  std::function<Expr(const std::string& name, const Place& place)> lookup = {};
  /// Asked for when the text uses exterior, jump or avg. Without it there are no conditions.
  std::function<Boundaries()> boundaries = {};
  /// For texts about something other than a mesh: no name is built in, and "a.b" is one name.
  bool foreign_names = false;
};

/// Throws an InputError that gives `place` and the column.
Expr parse(std::string_view text, const Scope& scope = {}, const Place& place = Here::current());

}  // namespace opflow
