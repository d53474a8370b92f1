// Walks over expression graphs. Each visits a shared node once and uses no recursion.
#pragma once

#include <opflow/core/expr/op.hpp>

namespace opflow {

/// Every distinct node below the roots, operands first, in an order that depends only on the graph.
std::vector<Expr> postorder(std::span<const Expr> roots);
/// The same, through only those operands that `below` gives.
std::vector<Expr> postorder(std::span<const Expr> roots,
                            const std::function<std::span<const Expr>(const Expr&)>& below);

/// Applies `rule` to each node after its operands have been replaced. Places are kept.
std::vector<Expr> rewrite_bottom_up(std::span<const Expr> roots,
                                    const std::function<Expr(const Expr&)>& rule);

/// Replaces inputs by name, inside boundary states too. The replacements are not searched.
NamedExprs substitute(const NamedExprs& roots, const std::map<std::string, Expr>& replacements);

const Expr& without_annotations(const Expr& e);

std::vector<Expr> values_of(const NamedExprs& named);

/// The names of the inputs below the roots, sorted.
std::vector<std::string> input_names(std::span<const Expr> roots);

/// The place of `e`, or else that of the nearest operand that has one.
Place nearest_place(const Expr& e);

/// One line of at most about `width` characters, for messages: deep operands become "...".
std::string abbreviate(const Expr& e, int width = 60);

}  // namespace opflow
