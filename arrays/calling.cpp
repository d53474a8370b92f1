#include <algorithm>

#include <fmt/core.h>

#include <opflow/arrays/calling_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {
namespace {

Operand::Impl::Parts parts_at(const void* number, DType dtype) {
  const DType part = real_part(dtype);
  return {kernel::load(number, 0, part),
          is_complex(dtype) ? kernel::load(number, 1, part) : kernel::to_word(0, part)};
}

}  // namespace

Operand::Operand(Array array) : impl_(std::make_shared<Impl>(Impl{array.dtype(), std::move(array)})) {}

Operand::Operand(DType dtype, const void* number)
    : impl_(std::make_shared<Impl>(Impl{dtype, std::nullopt, parts_at(number, dtype)})) {}

DType Operand::Impl::dtype_at(DType precision) const {
  return is_complex(dtype) ? complex_of(precision) : is_real(dtype) ? precision : dtype;
}

Operand::Impl::Parts Operand::Impl::converted(DType to) const {
  Parts parts = number;
  for (kernel::Word& part : parts) part = kernel::convert(part, real_part(dtype), real_part(to));
  return parts;
}

template <class T>
T ByName<T>::operator[](const std::string& name) const {
  for (const auto& [own, value] : named_)
    if (own == name) return value;
  throw InputError("results", fmt::format("there is no result '{}'", name), suggest(name, names_of(named_)));
}

template <class T>
ByName<T>::operator T() const {
  if (named_.size() == 1) return named_[0].second;
  throw InputError("results", fmt::format("there are {} results, not one", named_.size()),
                   "choose with [name] among " + quoted_list(names_of(named_)));
}

template class ByName<Array>;
template class ByName<Expr>;

std::vector<std::string> names_of_arguments(const NamedExprs& arguments, const Place& place) {
  std::vector<std::string> names = names_of(arguments);
  for (const std::string& name : names)
    if (std::ranges::count(names, name) > 1)
      throw InputError(place, fmt::format("the argument '{}' is given twice", name), "pass it once");
  return names;
}

ByName<Expr> call_by_name(const std::shared_ptr<const Callable>& callable, const std::vector<Expr>& arguments,
                          const CallOptions& options, const Place& place) {
  for (const auto& [name, type] : options.results)
    if (std::ranges::count(callable->results, name) == 0)
      throw InputError(place, fmt::format("the call has no result '{}'", name),
                       suggest(name, callable->results));
  NamedExprs results;
  for (const Expr& result : call(callable, arguments, place)) {
    const std::string& name = callable->results[results.size()];
    const auto stated = options.results.find(name);
    results.emplace_back(name, stated == options.results.end() ? result : annotate(result, stated->second));
  }
  return ByName<Expr>(std::move(results));
}

}  // namespace opflow
