#include <opflow/solver/routine_cache.hpp>

#include <algorithm>
#include <utility>

#include <opflow/solver/bound_operator.hpp>

namespace opflow {
namespace {

thread_local RoutineCache* active_cache = nullptr;

}  // namespace

RoutineCache::Scope::Scope(RoutineCache& cache) : outer_(std::exchange(active_cache, &cache)) {
  for (Entry& entry : cache.entries_) entry.is_wanted = false;
}

RoutineCache::Scope::~Scope() {
  std::erase_if(std::exchange(active_cache, outer_)->entries_,
                [](const Entry& entry) { return !entry.is_wanted; });
}

std::shared_ptr<Specialization> RoutineCache::program_for(NamedExprs results, const Discretization& dg,
                                                          const Fields& arguments, Routine::Runs runs) {
  const bool is_seldom = runs == Routine::Runs::Seldom;
  std::vector<Entry> unkept;
  std::vector<Entry>& entries = active_cache ? active_cache->entries_ : unkept;
  auto entry = std::ranges::find_if(entries, [&](const Entry& known) {
    const BoundOperator::Impl& bound = known.bound.impl();
    return bound.results == results && &bound.dg.impl() == &dg.impl() && bound.options.seldom == is_seldom;
  });
  if (entry == entries.end()) {
    entry = entries.insert(entry, {bind_template(std::move(results), dg)});
    entry->bound.impl().options.seldom = is_seldom;
  }
  entry->is_wanted = true;
  return entry->bound.impl().specialize(arguments).shared_from_this();
}

}  // namespace opflow
