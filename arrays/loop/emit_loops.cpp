// Loops take their bounds from projections of their statements' domains. One with a barrier in it projects
// the local axes away too, so that all work-items of a group reach the barrier equally often.
#include <fmt/core.h>

#include <opflow/arrays/loop/frame.hpp>

namespace opflow::loop {
namespace {

using code::Term;

/// Loops up to this length make a tile, which gets a second version without guards.
constexpr std::int64_t kLongestTileLoop = 64;
constexpr std::int64_t kLongestUnrolled = 1024;
constexpr std::int64_t kWidestVector = 16;

Set covering(const Window& window, const std::string& index) {
  return Set::between(window.first, Affine::named(index), window.first + (window.size - 1));
}

std::optional<Window> short_window(const Set& points, const std::string& index, const Names& known,
                                   std::int64_t longest) {
  const auto range = points.range(Affine::named(index));
  if (range && range->size() <= std::min(longest, kLongestTileLoop))
    return Window{range->first, range->size()};
  const auto window = window_of(points, Affine::named(index), known);
  return window && window->size <= longest ? window : std::nullopt;
}

class LoopWriter {
 public:
  LoopWriter(const Nest& nest, const Launch& launch) : nest_(nest), launch_(launch) {}

  void body(const Frame& frame, Stretch stretch, std::size_t depth) {
    for (const Stretch child : children(nest_, stretch, depth)) {
      const Statement& first = nest_.statements[child.begin];
      if (first.loops.size() > depth && first.loops[depth].index.empty())
        subroutine(frame, child, depth);
      else if (first.loops.size() > depth)
        in_tiles(frame, full_tiles(frame, child, depth),
                 [&](const Frame& inner) { loop(inner, child, depth); });
      else if (first.is_barrier())
        frame.code.add({first.kind == Statement::Kind::LocalBarrier ? code::Statement::Kind::Barrier
                                                                    : code::Statement::Kind::FullBarrier});
      else if (!first.spread.empty())
        prefetch(frame, first);
      else
        frame.guard(first.domain, [&](const Frame& inner) { emit_assignment(inner, first); });
    }
  }

 private:
  /// Those on which a loop's bounds may depend. All work-items take part in a prefetch, as in a barrier.
  Names known_to(const Frame& frame, Stretch stretch) const {
    Names known = frame.integers();
    if (is_collective(stretch))
      for (const LoopTag axis : kLocalAxes) std::erase(known, position_on(axis));
    return known;
  }

  bool is_collective(Stretch stretch) const {
    return std::ranges::any_of(nest_.statements_in(stretch),
                               [](auto& s) { return s.is_barrier() || !s.spread.empty(); });
  }

  /// Where these loops and all within them run their whole length. None unless all are short.
  std::optional<Set> full_tiles(const Frame& frame, Stretch stretch, std::size_t depth) const {
    if (is_in_tile_ || is_collective(stretch)) return std::nullopt;
    const Names known = frame.integers();
    Set full;
    for (const Statement& statement : nest_.statements_in(stretch)) {
      Set box = frame.context;
      for (const std::string& index : indices_of(std::span(statement.loops).subspan(depth))) {
        const auto window =
            short_window(statement.domain & nest_.assumptions, index, known, kLongestTileLoop);
        if (!window) return std::nullopt;
        box = box & covering(*window, index);
      }
      full = (full & frame.context) - (box - statement.domain).only(known);
    }
    return full;
  }

  void in_tiles(const Frame& frame, const std::optional<Set>& full, const Frame::Body& emit) {
    if (!full || full->empty()) return emit(frame);
    const bool outer = std::exchange(is_in_tile_, true);
    if (frame.context.within(*full))
      emit(frame);
    else
      frame.branch(
          frame.term(full->expr(frame.context)), [&] { emit(frame.given(*full)); }, [&] { emit(frame); });
    is_in_tile_ = outer;
  }

  void loop(const Frame& frame, Stretch stretch, std::size_t depth) {
    const std::string& index = nest_.statements[stretch.begin].loops[depth].index;
    const Names known = known_to(frame, stretch);
    const Set domain = domain_of(nest_, stretch),
              points = (domain & frame.context).only(joined(known, {index}));
    frame.guard(points.only(known), [&](const Frame& active) {
      if (nest_.tag(index) != LoopTag::Sequential) return unrolled(active, stretch, depth, domain, known);
      const Affine value = Affine::named(index), first = points.lowest(value, known),
                   last = points.highest(value, known);
      const Set span = Set::between(first, value, last);
      const Term end = frame.code.let("end", active.term(last + 1));
      const auto inside = [&](const Term& counter) {
        body(active.with(index, counter, span.within(points) ? points : span), stretch, depth + 1);
      };
      frame.code.loop(hint_for(index), active.term(first), end, 1, inside, 0);
    });
  }

  /// Its length is constant, so that what it indexes can stay in registers.
  void unrolled(const Frame& frame, Stretch stretch, std::size_t depth, const Set& domain,
                const Names& known) {
    const Statement& statement = nest_.statements[stretch.begin];
    const std::string& index = statement.loops[depth].index;
    const bool is_vector = nest_.tag(index) == LoopTag::Vector;
    const std::int64_t longest = is_vector ? kWidestVector : kLongestUnrolled;
    const auto window = short_window(domain, index, known, longest);
    if (!window)
      refuse(statement.place,
             fmt::format("the {} loop '{}' may have more than {} iterations", to_string(nest_.tag(index)),
                         index, longest),
             "split it and tag the inner part, or bound it with assume() or fix()");
    const int size = static_cast<int>(window->size);
    const Term first = frame.term(window->first);
    const Set all = covering(*window, index);
    if (is_vector && (frame.context & all).within(statement.domain) &&
        emit_vector_assignment(frame.with(index, first, same(Affine::named(index), window->first)), statement,
                               index, size))
      return;
    frame.code.loop(hint_for(index), size, size, [&](const Term& counter) {
      body(frame.with(index, first + counter, all), stretch, depth + 1);
    });
  }

  void prefetch(const Frame& frame, const Statement& copy) {
    Set box;
    for (const auto& [index, extent] : copy.spread) box = box & covering({0, extent}, index);
    const Names known = frame.integers();
    frame.guard(copy.domain.only(known), [&](const Frame& active) {
      in_tiles(active, active.context - ((active.context & box) - copy.domain).only(known),
               [&](const Frame& tile) { emit_prefetch(tile.given(box), copy, launch_.shape); });
    });
  }

  /// It is given the integers, and what its statements use.
  void subroutine(const Frame& frame, Stretch stretch, std::size_t depth) {
    Names used;
    for (const Statement& statement : nest_.statements_in(stretch)) add_names(used, variables_of(statement));
    std::vector<Slot> slots;
    std::vector<code::Type> types;
    std::vector<Term> arguments;
    for (const auto& [slot, term] : frame.terms)
      if (slot.kind == Slot::Kind::Integer || slot.kind == Slot::Kind::Fault || has(used, slot.name)) {
        slots.push_back(slot);
        types.push_back(term->type);
        arguments.push_back(term);
      }
    const std::string hint = hint_for(nest_.statements[stretch.begin].loops[depth].callee);
    const Term name = frame.code.subroutine(hint, types, [&](const std::vector<Term>& given) {
      Frame inner = frame;
      inner.terms.clear();
      for (std::size_t i = 0; i < slots.size(); ++i) inner.terms.emplace(slots[i], given[i]);
      body(inner, stretch, depth + 1);
    });
    frame.code.call(name, arguments);
  }

  const Nest& nest_;
  const Launch& launch_;
  bool is_in_tile_ = false;
};

}  // namespace

void emit_body(const Frame& frame, const Launch& launch) {
  LoopWriter(frame.nest, launch).body(frame, launch.statements, launch.depth);
}

}  // namespace opflow::loop
