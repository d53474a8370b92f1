// A context with an argument of each kind, for tests that type expressions written as text.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow::test {

/// Each built-in dtype is also the name of a scalar of that dtype.
inline TypeContext context_in(int dimension, DType precision = DType::Float64) {
  TypeContext context{.dimension = dimension, .precision = precision, .complete = true};
  const auto add = [&](const std::string& name, DType dtype, const Domain& domain, const Shape& shape) {
    context.arguments[name] = {Type(dtype, domain, shape), "argument '" + name + "'"};
  };
  add("t", precision, Domain::scalar(), {});
  add("c", precision, Domain::scalar(), {});
  add("e", precision, Domain::element(), {});
  add("p", precision, Domain::volume(), {});
  add("u", precision, Domain::volume(), {dimension});
  add("w", precision, Domain::volume(), {5});
  add("m", precision, Domain::volume(), {5, dimension});
  add("f", precision, Domain::faces(), {});
  add("g", precision, Domain::boundary("inlet"), {});
  for (const std::string& name : dtype_names()) add(name, *find_dtype(name), Domain::scalar(), {});
  for (const char* name : {"pair", "triple"}) add(name, user_dtype(name), Domain::scalar(), {});
  return context;
}

inline Expr read(const std::string& text) { return parse(text, {}, Place("key")); }

inline Inferred typed(const Expr& e, const TypeContext& context = context_in(3)) {
  return infer_types({{"result", e}}, context).at(e);
}

inline Inferred typed(const std::string& text, const TypeContext& context = context_in(3)) {
  return typed(read(text), context);
}

/// The message of the TypeError that `subject` gets.
template <class Subject>
std::string refusal(const Subject& subject, const TypeContext& context = context_in(3)) {
  try {
    return "accepted as " + to_string(typed(subject, context).type);
  } catch (const TypeError& error) {
    return error.what();
  }
}

inline Expr expect(const std::string& text, const std::string& field, Role role) {
  return {Op::Expect, {read(text), input(field)}, role, {}};
}

/// Pairs of an expression and what is expected of it.
using Table = std::vector<std::pair<std::string, std::string>>;

}  // namespace opflow::test
