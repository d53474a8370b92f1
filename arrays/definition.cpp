#include <opflow/arrays/definition.hpp>

#include <algorithm>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/embedding.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/operator.hpp>

namespace opflow::sweep {
namespace {

Expr to_expr(const ExprOrText& given, const Place& place, const std::string& role) {
  if (std::holds_alternative<Expr>(given)) return std::get<Expr>(given);
  const auto lookup = [](const std::string& name, const Place& at) {
    return name == "pi" ? Expr(Op::Literal, {}, std::numbers::pi, at) : Expr(Op::Input, {}, name, at);
  };
  return syntax::parse_foreign(std::get<std::string>(given), {.lookup = lookup},
                               Place(fmt::format("{}, {}", to_string(place), role)));
}

Definition::Part to_part(const Accumulation::Member& member, const Place& place, bool is_alone) {
  const auto read = [&](const ExprOrText& given, std::string_view role) {
    return to_expr(given, place, fmt::format("{} of '{}'", role, member.name));
  };
  Definition::Part part{
      member.name, read(member.map, "map"), read(member.combine, "combine"), {}, member.dtype};
  if (member.neutral) part.neutral = read(*member.neutral, "neutral element");
  if (is_alone)
    part.combine = substitute({{"", part.combine}},
                              {{"a", input("a." + member.name)}, {"b", input("b." + member.name)}})[0]
                       .second;
  return part;
}

void check_member_names(const Definition& definition) {
  const std::vector<std::string> names = definition.member_names();
  if (names.empty())
    throw InputError(definition.place, fmt::format("the {} has no members", definition.noun()),
                     "give at least one, with its map and its combine");
  for (const std::string& name : names) {
    const bool is_word = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
      return std::isalnum(c) || c == '_' || c >= 0x80;
    });
    if (!is_word || std::ranges::count(names, name) > 1)
      throw InputError(definition.place, fmt::format("a member cannot be called '{}'", name),
                       "give each a name of its own, of letters, digits and _");
  }
}

void check_combine(const Definition& definition, const Definition::Part& member) {
  std::vector<std::string> known;
  for (const std::string& name : definition.member_names())
    known.insert(known.end(), {"a." + name, "b." + name});
  for (const std::string& name : input_names({&member.combine, 1}))
    if (std::ranges::count(known, name) == 0)
      throw InputError(
          definition.place,
          fmt::format("the combine of '{}' uses '{}', but it sees only the two values that it combines",
                      member.name, name),
          suggest(name, known));
}

void check_neutral(const Definition& definition, const Definition::Part& member) {
  if (!member.neutral && (definition.exclusive || !definition.is_scan))
    throw InputError(definition.place,
                     fmt::format("'{}' has no neutral element, which is {}", member.name,
                                 definition.is_scan ? "the first result of an exclusive scan"
                                                    : "the reduction of no entries"),
                     "give the value that combine leaves any other unchanged with, such as 0 for a + b");
  if (!member.neutral) return;
  if (const auto names = input_names({&*member.neutral, 1}); !names.empty())
    throw InputError(definition.place,
                     fmt::format("the neutral element of '{}' uses {}", member.name, quoted_list(names)),
                     "give a constant; infinity is inf()");
}

}  // namespace

Definition::Definition(const std::vector<Accumulation::Member>& given, const std::optional<ScanKind>& scan,
                       Place where)
    : place(std::move(where)), is_scan(scan), exclusive(scan && scan->exclusive) {
  for (const Accumulation::Member& member : given)
    members.push_back(to_part(member, place, given.size() == 1));
  check_member_names(*this);
  NamedExprs maps;
  for (const Part& member : members) {
    check_combine(*this, member);
    check_neutral(*this, member);
    maps.emplace_back(member.name, member.map);
  }
  if (scan && scan->segment_starts) {
    segment_starts = to_expr(*scan->segment_starts, place, "segment_starts");
    maps.emplace_back("segment starts", *segment_starts);
  }
  inputs = Operator(maps).input_types();
  inputs.erase(kIndex);
}

void Definition::require_arguments(const std::vector<std::string>& given) const {
  if (std::ranges::count(given, kIndex) > 0)
    throw InputError(place, "'index' is the position of an entry, and cannot be an argument",
                     "give the argument another name");
  for (const auto& [name, type] : inputs)
    if (std::ranges::count(given, name) == 0)
      throw InputError(place, fmt::format("the {} uses '{}', which is not among its arguments", noun(), name),
                       given.empty() ? "pass it by name" : suggest(name, given));
}

}  // namespace opflow::sweep
