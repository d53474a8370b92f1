// Consecutive work-items copy consecutive entries of a tile, in as many passes as it takes.
#include <ranges>

#include <opflow/arrays/loop/emit_access.hpp>

namespace opflow::loop {
namespace {

using code::Term;

/// For each work-item.
constexpr int kMostStagedScalars = 32;

/// With the indices of the tile's entry at `flat`.
Frame at_entry(Frame frame, const Statement& copy, Term flat) {
  for (const auto& [index, extent] : copy.spread | std::views::reverse) {
    const Term value = index == copy.spread.front().first ? flat : flat % extent;
    frame.terms.insert_or_assign({Slot::Kind::Integer, index},
                                 frame.code.let(hint_for(index), code::convert(value, {frame.addresses})));
    flat = flat / extent;
  }
  return frame;
}

}  // namespace

void emit_prefetch(const Frame& frame, const Statement& copy, const code::GroupShape& shape) {
  code::Builder& code = frame.code;
  int entries = 1;
  for (const auto& [index, extent] : copy.spread) entries *= extent;
  Term item = 0;
  for (int axis = 2; axis >= 0; --axis)
    if (shape[axis] > 1) item = item * shape[axis] + code::local_id(axis);
  const int items = code.group_size(), passes = (entries + items - 1) / items;
  const int scalars = frame.types().scalar_count(name_of(copy.value));
  const bool is_staged = passes > 1 && passes * scalars <= kMostStagedScalars;

  const auto each_pass = [&](const std::function<void(const Frame&, const Term&)>& body) {
    code.loop("pass", passes, is_staged ? passes : 0, [&](const Term& pass) {
      const Term flat = code.let("flat", item + pass * items);
      const auto inside = [&] { body(at_entry(frame, copy, flat), pass); };
      entries % items == 0 ? inside() : code.when(flat < entries, inside);
    });
  };
  if (!is_staged)
    return each_pass([&](const Frame& entry, const Term&) {
      entry.guard(copy.domain, [&](const Frame& inner) { emit_assignment(inner, copy); });
    });

  // All loads are under way before the first store waits for one.
  const code::Type type = frame.types().scalar_type(name_of(copy.value));
  const Term staged = code.array("staged", type, passes * scalars);
  each_pass([&](const Frame& entry, const Term& pass) {
    for (int k = 0; k < scalars && !entry.context.within(copy.domain); ++k)
      code.assign(staged[pass * scalars + k], code::literal({}, type));
    entry.guard(copy.domain, [&](const Frame& inner) {
      for (int k = 0; const Term& value : Access(inner, copy.value).load())
        code.assign(staged[pass * scalars + k++], value);
    });
  });
  each_pass([&](const Frame& entry, const Term& pass) {
    Scalars values;
    for (int k = 0; k < scalars; ++k) values.push_back(staged[pass * scalars + k]);
    Access(entry, copy.target).store(values);
  });
}

}  // namespace opflow::loop
