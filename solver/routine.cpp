#include <opflow/solver/routine.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/routine_cache.hpp>
#include <opflow/solver/specialization.hpp>

namespace opflow {

Routine::Routine(NamedExprs results, const Discretization& dg, Fields arguments, Runs runs)
    : dg_(dg),
      arguments_(std::move(arguments)),
      program_(RoutineCache::program_for(std::move(results), dg, arguments_, runs)) {}

void Routine::build() const { program_->prepare(dg_); }

Future Routine::operator()(Fields given) const {
  for (const auto& [name, declared] : arguments_)
    if (const auto [argument, is_declared] = given.try_emplace(name, declared); !is_declared)
      ensure(argument->second.type() == declared.type(),
             "a routine is called with the types it was made for");
  return program_->submit(dg_, given);
}

int Routine::kernel_count() const { return program_->kernel_count(); }
bool Routine::reads(const std::string& input) const { return program_->reads(input); }
Explanation Routine::explain() const { return program_->explain(); }

Field placeholder(const Discretization& dg, const Type& type) {
  return Field(std::make_shared<Field::Impl>(Field::Impl{.type = type, .runtime = dg.impl().runtime}));
}

Fields merged(const Fields& fields, Fields more) {
  more.insert(fields.begin(), fields.end());
  return more;
}

bool replace_arguments(Fields& arguments, const Fields& changed, std::string_view place) {
  bool fit = true;
  for (const auto& [name, value] : changed) {
    const auto old = arguments.find(name);
    if (old == arguments.end())
      throw InputError(place, fmt::format("it was made without an argument '{}'", name),
                       suggest(name, names_of(arguments)));
    fit = fit && old->second.type() == value.type() && old->second.impl().runtime == value.impl().runtime;
  }
  arguments = merged(arguments, changed);
  return fit;
}

std::string numbered(const std::string& name, std::size_t i) { return fmt::format("({} {})", name, i); }

}  // namespace opflow
