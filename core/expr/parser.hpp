// The operator language as text.
#pragma once

#include <string_view>

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

/// What the names in a text mean.
struct Scope {
  /// Gives a name's value, or throws an InputError. It is not asked for x, y, z, t, n and pi. By default
  /// every other name is an input.
  std::function<Expr(const std::string& name, const Place& place)> lookup = {};
  /// Gives the conditions for exterior, jump and avg. By default there are none.
  std::function<Boundaries()> boundaries = {};
  /// Gives the value of table("file", at), as the function of that name does. By default no file is read.
  std::function<Expr(const std::string& file, const Arg& at)> table = {};
};

/// Reads an expression. A mistake is an InputError that gives the column.
Expr parse(std::string_view text, const Scope& scope = {}, const Place& place = Here::current());

OPFLOW_END_API
