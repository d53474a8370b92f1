// Where temporaries live, and how many copies of each there are.
#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>
#include <opflow/arrays/loop/schedule.hpp>

namespace opflow::loop {
namespace {

using code::Memory;

/// A work-item's stack holds little more on a CPU driver.
constexpr std::int64_t kMostPrivateEntries = 1024;

/// The nearest memory that all iterations of such a loop can reach.
Memory shared_across(LoopTag tag) {
  return is_group(tag) ? Memory::Global : is_local(tag) ? Memory::Local : Memory::Private;
}

Names scope_of(const Nest& nest, const std::string& name) {
  const std::vector<std::size_t> users = nest.users(name);
  if (users.empty()) return {};
  const Statement& first = nest.statements[users.front()];
  Names scope = first.indices();
  for (const std::size_t user : users)
    std::erase_if(scope,
                  [&](const std::string& index) { return !has(nest.statements[user].indices(), index); });
  if (!scope.empty() && !exposed_reads(nest, name, scope).empty()) {
    // A value passes from one iteration to the next, so only loops outside that one count.
    scope = indices_of(
        std::span(first.written).first(nest.shared_loops(users.front(), users.back(), &Statement::written)));
    while (!scope.empty() && !exposed_reads(nest, name, scope).empty()) scope.pop_back();
  }
  for (const std::size_t user : users)
    if (const Use write = store_of(nest.statements[user]); write.variable() == name)
      std::erase_if(scope, [&](const std::string& index) { return moves_with(nest, write, index); });
  return scope;
}

class Placer {
 public:
  Placer(Nest& nest, Variable& variable, const Names& scope)
      : nest_(nest), variable_(variable), scope_(scope), users_(nest.users(variable.name)) {
    for (const std::size_t user : users_)
      points_ = points_ | (nest.statements[user].domain & nest.assumptions);
  }

  void place(const std::vector<Launch>& launches) {
    if (users_.empty()) return void(variable_.memory = Memory::Private);
    const Memory wanted = wanted_memory();
    const bool outlives = wanted != Memory::Global && outlives_launch(launches);
    if (!outlives && store_in(wanted)) return;
    if (variable_.memory)
      refuse(variable_.place,
             fmt::format(
                 "'{}' cannot be {}, because {}", variable_.name, word_for(wanted),
                 outlives ? "it is used on both sides of a global barrier" : "its size has no small bound"),
             outlives ? "leave its memory out"
                      : "bound its extents with assume() or fix(), or leave its memory out");
    store_in(Memory::Global);
  }

 private:
  /// The work-items that write one copy must all reach it.
  Memory wanted_memory() const {
    std::map<Memory, Place> wishes;
    for (const std::size_t user : users_) {
      const Statement& statement = nest_.statements[user];
      if (!statement.writes(variable_.name)) continue;
      Memory wish = Memory::Private;
      for (const std::string& index : statement.indices())
        if (!has(scope_, index)) wish = std::max(wish, shared_across(nest_.tag(index)));
      wishes.emplace(wish, statement.place);
    }
    const auto& [lowest, lowest_place] = *wishes.begin();
    const auto& [highest, highest_place] = *wishes.rbegin();
    if (variable_.memory && variable_.memory < highest)
      refuse(highest_place,
             fmt::format("'{}' is {}, but this statement writes it across {}", variable_.name,
                         word_for(*variable_.memory), highest == Memory::Global ? "groups" : "work-items"),
             fmt::format("declare it {}, or leave its memory out", word_for(highest)));
    const bool is_users_own = variable_.name.find('#') == std::string::npos;
    if (!variable_.memory && lowest != highest && is_users_own)
      refuse(highest_place,
             fmt::format(
                 "the writers of '{}' disagree: this one needs it {}, and the one at {} would make it {}",
                 variable_.name, word_for(highest), to_string(lowest_place), word_for(lowest)),
             fmt::format("tag their loops alike, or declare '{}: {}'", variable_.name, word_for(highest)));
    return variable_.memory.value_or(highest);
  }

  bool outlives_launch(const std::vector<Launch>& launches) const {
    const Launch& launch =
        *std::ranges::find_if(launches, [&](const Launch& l) { return users_.front() < l.statements.end; });
    const Names host = indices_of(std::span(nest_.statements[users_.front()].loops).first(launch.depth));
    return users_.back() >= launch.statements.end ||
           std::ranges::any_of(host, [&](const std::string& index) { return !has(scope_, index); });
  }

  /// The loops of the scope that need no axis: their iterations come one after the other, or have a memory
  /// each.
  Names free_loops(Memory memory) const {
    const std::vector<Loop>& loops = nest_.statements[users_.front()].loops;
    Names free = indices_of(std::span(loops).first(nest_.shared_loops(users_.front(), users_.back())));
    free.erase(std::ranges::find_if(free, [&](auto& index) { return !has(scope_, index); }), free.end());
    for (const std::string& index : scope_)
      if (shared_across(nest_.tag(index)) > memory) free.push_back(index);
    return free;
  }

  bool store_in(Memory memory) {
    std::vector<Expr> extents = *variable_.extents, before, after;
    for (Expr& extent : extents) {
      if (memory == Memory::Global) break;
      const auto exact = affine(extent);
      const auto range = exact ? nest_.assumptions.range(larger(*exact, 0)) : std::nullopt;
      if (!range) return false;
      extent = range->last;
    }
    const Names free = free_loops(memory);
    const Names known = memory == Memory::Global ? nest_.parameters : joined(nest_.parameters, free);
    for (const std::string& index : scope_) {
      if (has(free, index)) continue;
      const Affine value = Affine::named(index);
      const auto window = window_of(points_, value, known);
      if (!window && memory != Memory::Global) return false;
      const Expr first = everywhere(window ? window->first : points_.lowest(value, known), 0);
      const Expr extent =
          window ? Expr(window->size) : everywhere(points_.highest(value, known) - *affine(first) + 1, 0);
      // Neighbouring work-items and lanes get neighbouring entries.
      const bool is_fast = nest_.tag(index) == LoopTag::Local0 || nest_.tag(index) == LoopTag::Vector;
      extents.insert(is_fast ? extents.end() : extents.begin() + std::ssize(before), extent);
      (is_fast ? after : before).push_back(first == Expr(0) ? integer(index) : integer(index) - first);
    }
    double entries = 1;
    for (const Expr& extent : extents) entries *= static_cast<double>(literal_integer(extent).value_or(1));
    const auto most =
        memory == Memory::Private && !variable_.memory ? kMostPrivateEntries : 64 * kMostPrivateEntries;
    if (memory != Memory::Global && entries > static_cast<double>(most)) return false;
    variable_.memory = memory;
    variable_.extents = extents;
    add_subscripts(before, after);
    return true;
  }

  void add_subscripts(const std::vector<Expr>& before, const std::vector<Expr>& after) {
    const auto widen = [&](const Expr& e) {
      if (name_of(e) != variable_.name) return e;
      std::vector<Expr> subscripts = before;
      subscripts.insert(subscripts.end(), e.operands().begin(), e.operands().end());
      subscripts.insert(subscripts.end(), after.begin(), after.end());
      return load(variable_.name, std::move(subscripts), e.place());
    };
    for (const std::size_t user : users_) nest_.statements[user].rewrite_loads(widen);
  }

  Nest& nest_;
  Variable& variable_;
  const Names& scope_;
  std::vector<std::size_t> users_;
  Set points_ = Set::nothing();
};

}  // namespace

Scopes find_scopes(const Nest& nest) {
  Scopes scopes;
  for (const Variable& variable : nest.variables)
    if (variable.is_temporary) scopes[variable.name] = scope_of(nest, variable.name);
  return scopes;
}

void place_temporaries(Nest& nest, const Scopes& scopes, const std::vector<Launch>& launches) {
  for (Variable& variable : nest.variables)
    if (variable.is_temporary) Placer(nest, variable, scopes.at(variable.name)).place(launches);
}

}  // namespace opflow::loop
