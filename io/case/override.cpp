#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/case/limits.hpp>
#include <opflow/io/case/toml.hpp>
#include <opflow/io/mesh/scanner.hpp>

namespace opflow {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kAlternatives{
    {{"mesh.file", "mesh.box"},
     {"time.dt", "time.cfl"},
     {"time.steps", "time.end"},
     {"time", "steady"},
     {"time", "eigen"},
     {"steady", "eigen"}}};

struct Assignment {
  std::vector<std::string> key;
  std::string_view value;
};

std::string unquote(std::string_view part) {
  const bool quoted =
      part.size() >= 2 && (part.front() == '"' || part.front() == '\'') && part.back() == part[0];
  return std::string(quoted ? part.substr(1, part.size() - 2) : part);
}

/// Unlike in TOML, only a part with a dot or an equals sign needs quotes: shells make them a nuisance.
Assignment split(std::string_view text) {
  Assignment assignment;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size() && assignment.key.size() < kMaxKeyParts; ++i) {
    const char c = text[i];
    if ((c == '"' || c == '\'') && trimmed(text.substr(start, i - start)).empty())
      i = std::min(text.find(c, i + 1), text.size());
    if (c != '.' && c != '=') continue;
    const std::string_view part = trimmed(text.substr(start, i - start));
    if (part.empty()) break;
    assignment.key.push_back(unquote(part));
    start = i + 1;
    if (c == '=') return {std::move(assignment.key), trimmed(text.substr(start))};
  }
  throw InputError(fmt::format("--set {}", text), "expected KEY=VALUE",
                   "write a dotted key and its value, as in --set mesh.order=3");
}

void remove_alternative(Entry& table, const std::string& key) {
  // An adaptive step takes both: as its first size, and as its limit.
  if ((key == "time.dt" || key == "time.cfl") && table.find("tolerance")) return;
  for (const auto& pair : kAlternatives)
    if (key == pair.first || key == pair.second)
      std::erase_if(table.children, [&](const Entry& member) {
        return member.key != key && (member.key == pair.first || member.key == pair.second);
      });
}

/// Readies `entry` for `member` without losing what it holds. The name of a condition is short for its type.
void require_table(Entry& entry, const std::string& member, bool is_boundary) {
  if (entry.kind == Entry::Kind::Table) return;
  if (!is_boundary || entry.kind != Entry::Kind::Text || (entry.string == "exact" && member != "sponge"))
    throw InputError("--set " + entry.key_of(member),
                     fmt::format("'{}' is not a table, so its value would be lost", entry.key),
                     fmt::format("set all of it, as in --set '{}={{{} = ...}}'", entry.key, member));
  Entry type = entry;
  type.name = "type";
  type.key = entry.key_of(type.name);
  entry = {.name = entry.name, .key = entry.key, .origin = entry.origin, .children = {type}};
}

bool is_path(const std::vector<std::string>& key) {
  using Key = std::vector<std::string>;
  return key == Key{"output", "directory"} || key == Key{"mesh", "file"} ||
         (key.size() == 3 && key[0] == "data" && key[2] == "file");
}

/// The member `name`, made if need be.
Entry& claim(Entry& table, const std::string& name) {
  remove_alternative(table, table.key_of(name));
  const auto found = std::ranges::find(table.children, name, &Entry::name);
  if (found != table.children.end()) return *found;
  return table.children.emplace_back(Entry{.name = name, .key = table.key_of(name)});
}

}  // namespace

void apply_override(Entry& root, std::string_view assignment) {
  const auto [key, value] = split(assignment);
  Entry* table = &root;
  for (std::size_t i = 0; i + 1 < key.size(); ++i) {
    table = &claim(*table, key[i]);
    require_table(*table, key[i + 1], /*is_boundary=*/i == 1 && key[0] == "boundary");
  }
  Entry given = parse_toml_value(value, *table, key.back());
  // A folder may well be named after a number or a date, and the shell would strip its quotes.
  if (is_path(key) && given.kind != Entry::Kind::Text && given.kind < Entry::Kind::Array)
    given = {.kind = Entry::Kind::Text, .name = given.name, .key = given.key, .string = std::string(value)};
  claim(*table, key.back()) = std::move(given);
}

}  // namespace opflow
