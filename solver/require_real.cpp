#include <opflow/solver/require_real.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {

void require_real(const Expr& e, const Type& type, std::string_view what, std::string_view fix) {
  if (!is_complex(*type.dtype)) return;
  throw TypeError(nearest_place(e), fmt::format("{} must be real, but '{}' is complex", what, abbreviate(e)),
                  fix);
}

void require_real(const NamedExprs& values, const Types& types, std::string_view what,
                  const std::set<std::string>& complex_fields) {
  for (const auto& [name, e] : values)
    if (!complex_fields.contains(name))
      require_real(e, types.at(e).type, fmt::format("{} '{}'", what, name),
                   "take its real(), imag() or abs(), or give the field a complex initial value, such as "
                   "complex(0, 0)");
}

}  // namespace opflow
