#include <fmt/core.h>

#include <opflow/arrays/reduction.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {
namespace {

/// Defines it once for each function, map and dtype. Never destroyed, since drivers may be gone before static
/// objects are.
template <class Kind>
const Kind& built_in(const std::string& function, const Accumulation::Member& member) {
  static auto* const known = new Memo<std::tuple<std::string, std::string, std::optional<DType>>, Kind>;
  return known->get({function, std::get<std::string>(member.map), member.dtype}, [&] {
    if constexpr (std::same_as<Kind, Scan>)
      return Scan({member}, {}, Place(function));
    else
      return Reduction({member}, Place(function));
  });
}

DType dtype_of_sum(DType entries, const ByName<Array>& into) {
  if (into.begin() != into.end()) return into.begin()->second.dtype();
  return entries < DType::UInt64 ? DType::Int64 : entries;
}

template <class Kind, class Options>
Array add_up(const std::string& function, const Array& a, const Options& options) {
  const DType dtype = dtype_of_sum(a.dtype(), options.into);
  return built_in<Kind>(function, {"value", "x", "a + b", 0, dtype})({{"x", a}}, options);
}

Array add_products(const std::string& function, std::string_view first, const Array& a, const Array& b,
                   const ReductionOptions& options) {
  // A factor of the sum's dtype keeps the product of two narrow entries from wrapping or rounding.
  const DType entries = *promote(a.dtype(), b.dtype()), dtype = dtype_of_sum(entries, options.into);
  const bool is_wider = promote(entries, dtype) == dtype && dtype != DType::Bool;
  const std::string map =
      is_wider ? fmt::format("cast({}, {}) * y", first, to_string(dtype)) : fmt::format("{} * y", first);
  return built_in<Reduction>(function, {"value", map, "a + b", 0, dtype})({{"x", a}, {"y", b}}, options);
}

Array extreme(const std::string& function, const Array& a, const ReductionOptions& options) {
  const bool is_least = function == "minimum";
  if (a.dtype() == DType::Bool) return is_least ? all(a, options) : any(a, options);
  if (is_complex(a.dtype()))
    throw TypeError(function, "complex numbers have no order", "define a Reduction with the map abs(x)");
  const Accumulation::Member member{"value", "x", is_least ? "min(a, b)" : "max(a, b)",
                                    is_least ? "inf()" : "-inf()"};
  return built_in<Reduction>(function, member)({{"x", a}}, options);
}

}  // namespace

Array sum(const Array& a, const ReductionOptions& options) { return add_up<Reduction>("sum", a, options); }

Array cumulative_sum(const Array& a, const ScanOptions& options) {
  return add_up<Scan>("cumulative_sum", a, options);
}

Array dot(const Array& a, const Array& b, const ReductionOptions& options) {
  return add_products("dot", "x", a, b, options);
}

Array vdot(const Array& a, const Array& b, const ReductionOptions& options) {
  return is_complex(a.dtype()) ? add_products("vdot", "conj(x)", a, b, options) : dot(a, b, options);
}

Array minimum(const Array& a, const ReductionOptions& options) { return extreme("minimum", a, options); }
Array maximum(const Array& a, const ReductionOptions& options) { return extreme("maximum", a, options); }

Array any(const Array& a, const ReductionOptions& options) {
  return built_in<Reduction>("any", {"value", "x != 0", "a or b", false, DType::Bool})({{"x", a}}, options);
}

Array all(const Array& a, const ReductionOptions& options) {
  return built_in<Reduction>("all", {"value", "x != 0", "a and b", true, DType::Bool})({{"x", a}}, options);
}

}  // namespace opflow
