// Checks adjoints against tangents, which differences.hpp checks in turn.
#pragma once

#include <numeric>

#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/derivatives.hpp>

#include "catch.hpp"
#include "solving.hpp"

namespace opflow::test {

/// Random values of the same type.
inline Field noise_like(const Field& like, const Discretization& dg, unsigned seed) {
  std::vector<double> values = like.values();
  std::mt19937 random(seed);
  for (double& value : values) value = static_cast<double>(random()) / 0x1p31 - 1;
  return dg.field(values, like.type());
}

/// The plain inner product of the fields that `a` has, and what its rounding errors grow with.
struct Pairing {
  Pairing(const Fields& a, const Fields& b, const std::string& prefix_in_b) {
    for (const auto& [name, field] : a) {
      const std::vector<double> left = field.values(), right = b.at(prefix_in_b + name).values();
      REQUIRE(left.size() == right.size());
      const auto inner = [](const auto& p, const auto& q) {
        return std::inner_product(p.begin(), p.end(), q.begin(), 0.0L);
      };
      value += inner(left, right);
      size += std::sqrt(inner(left, left) * inner(right, right));
    }
  }

  long double value = 0;
  long double size = 0;
};

/// An operator's tangent and adjoint, with random changes v and weights w among their arguments.
struct Linearisation {
  Linearisation(const Operator& op, const Discretization& host, Fields given, std::vector<std::string> by)
      : arguments(std::move(given)) {
    std::erase_if(by, [&](const std::string& name) { return !op.input_types().contains(name); });
    NamedExprs changes, weights;
    unsigned seed = 100;
    for (const std::string& name : by) {
      changes.emplace_back(name, input("change " + name));
      arguments.emplace("change " + name, noise_like(arguments.at(name), host, ++seed));
    }
    jv = bind(tangent(op, changes), host)(arguments);
    for (const auto& [name, field] : jv) {
      weights.emplace_back(name, input("weight " + name));
      arguments.emplace("weight " + name, noise_like(field, host, ++seed));
    }
    transposed = adjoint(op, weights, by);
  }

  /// For another discretization of the same mesh.
  Fields arguments_on(const Discretization& dg) const {
    Fields copies;
    for (const auto& [name, field] : arguments) copies.emplace(name, dg.field(field.values(), field.type()));
    return copies;
  }

  /// ⟨Jv, w⟩ = ⟨v, Jᵀw⟩
  void check(const Discretization& dg) const {
    const Pairing forward(jv, arguments, "weight "),
        reverse(bind(*transposed, dg)(arguments_on(dg)), arguments, "change ");
    CAPTURE(dg.device().name(), forward.value, reverse.value);
    CHECK(std::abs(forward.value - reverse.value) <= 1e-12 * std::min(forward.size, reverse.size));
  }

  Fields arguments;
  Fields jv;
  std::optional<Operator> transposed;
};

inline void check_adjoint(const Operator& op, const Discretization& host, const Fields& arguments) {
  Linearisation(op, host, arguments, names_of(arguments)).check(host);
}

}  // namespace opflow::test
