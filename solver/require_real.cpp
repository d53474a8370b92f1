#include <opflow/solver/require_real.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {

void require_real(const Expr& e, const Type& type, std::string_view what) {
  if (!is_complex(*type.dtype)) return;
  throw TypeError(nearest_place(e), fmt::format("{} must be real, but '{}' is complex", what, abbreviate(e)),
                  "take its real(), imag() or abs(); a complex quantity needs two real ones");
}

void require_real(const NamedExprs& results, const Types& types, std::string_view what) {
  for (const auto& [name, e] : results) require_real(e, types.at(e).type, fmt::format("{} '{}'", what, name));
}

}  // namespace opflow
