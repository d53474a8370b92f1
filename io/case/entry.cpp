#include <opflow/io/case/entry.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/parser.hpp>

namespace opflow {
namespace {

using Kind = Entry::Kind;

std::string describe(const Entry& entry) {
  switch (entry.kind) {
    case Kind::Boolean: return entry.integer != 0 ? "true" : "false";
    case Kind::Integer: return std::to_string(entry.integer);
    case Kind::Real: return fmt::format("{}", entry.real);
    case Kind::Text: return fmt::format("the string \"{}\"", entry.string);
    case Kind::Date: return "a date or time";
    case Kind::Array: return entry.children.empty() ? "an empty array" : "an array";
    case Kind::Table: return "a table";
  }
  unreachable();
}

bool is_bare_key(const std::string& name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, fits);
}

/// The first entry of that name in the tables that `table` holds, at any depth. Null if there is none.
const Entry* find_below(const Entry& table, const std::string& name) {
  for (const Entry& member : table.children) {
    if (member.kind != Kind::Table || member.name == name) continue;
    if (const Entry* found = member.find(name)) return found;
    if (const Entry* found = find_below(member, name)) return found;
  }
  return nullptr;
}

}  // namespace

std::string Entry::where() const {
  if (is_override()) return "--set " + key;
  return key.empty() ? origin : origin + ": " + key;
}

void Entry::fail(std::string_view cause, std::string_view fix) const {
  throw InputError(where(), cause, fix);
}

void Entry::mismatch(std::string_view wanted, std::string_view fix) const {
  const std::string plain_fix = fmt::format("set {} to {}", key, wanted);
  fail(fmt::format("expected {}, found {}", wanted, describe(*this)), fix.empty() ? plain_fix : fix);
}

bool Entry::flag() const {
  if (kind != Kind::Boolean) mismatch("true or false");
  return integer != 0;
}

double Entry::number() const {
  if (kind == Kind::Integer) return static_cast<double>(integer);
  if (kind != Kind::Real && kind != Kind::Text) mismatch("a number");
  const std::optional<Number> value =
      kind == Kind::Text ? value_of_formula(parse(string, {}, place())) : Number{{.real = real}};
  if (!value)
    mismatch(R"(a number, or a formula of numbers such as "2 * pi")",
             "write the numbers out: this key is read before the case's names have values");
  if (!std::isfinite(value->real()) || value->divides_by_zero) mismatch("a finite number");
  return value->real();
}

double Entry::positive_number() const {
  if (number() <= 0) mismatch("a number above 0");
  return number();
}

std::int64_t Entry::whole_number(std::int64_t least, std::int64_t most) const {
  // People write a million steps as 1e6, which TOML calls a float.
  const bool whole_real = kind == Kind::Real && std::abs(real) < 0x1p63 && real == std::floor(real);
  const std::int64_t value = whole_real ? static_cast<std::int64_t>(real) : integer;
  if ((kind != Kind::Integer && !whole_real) || value < least || value > most)
    mismatch(fmt::format("a whole number from {} to {}", least, most),
             kind == Kind::Text ? "this key takes no formula; write the number out, without quotes" : "");
  return value;
}

int Entry::count(int least) const {
  return static_cast<int>(whole_number(least, std::numeric_limits<int>::max()));
}

const std::string& Entry::text() const {
  if (kind != Kind::Text) mismatch("a string", "put the text in double quotes");
  return string;
}

std::filesystem::path Entry::path(const std::filesystem::path& folder) const {
  if (text().empty()) mismatch("a path", R"(give a name; "." is the folder that paths start from)");
  std::filesystem::path whole = is_override() ? std::filesystem::path(string) : folder / string;
  const bool has_control = std::ranges::any_of(string, [](unsigned char c) { return c < ' '; });
  if (has_control)
    fail("the path has a control character, as a backslash between double quotes makes of 'n' or 't'",
         "separate folders with '/'");
  if (std::error_code unknown; std::filesystem::exists(whole, unknown)) return whole;
  if (string.find('\\') != std::string::npos) fail("the path has a backslash", "separate folders with '/'");
  if (string.starts_with("~/")) fail("only a shell takes '~' for the home folder", "write the folder out");
  return whole;
}

const std::vector<Entry>& Entry::array() const {
  if (kind != Kind::Array)
    mismatch("an array", "put the values in square brackets, even if there is only one");
  return children;
}

const std::vector<Entry>& Entry::table() const {
  if (kind != Kind::Table) mismatch("a table", fmt::format("write its members as {}.NAME = VALUE", key));
  return children;
}

std::string Entry::key_of(const std::string& member) const {
  return (key.empty() ? "" : key + ".") + (is_bare_key(member) ? member : '"' + member + '"');
}

const Entry* Entry::find(std::string_view member) const {
  const auto found = std::ranges::find(table(), member, &Entry::name);
  return found == children.end() ? nullptr : &*found;
}

std::span<const Entry> Entry::members_of(std::string_view member) const {
  const Entry* found = find(member);
  return found ? found->table() : std::span<const Entry>();
}

const Entry& Entry::require(const std::string& member, std::string_view fix) const {
  const Entry* found = find(member);
  if (!found) fail(fmt::format("'{}' is missing", key_of(member)), fix);
  return *found;
}

void Entry::allow(const Keys& known) const {
  for (const Entry& member : table()) {
    if (std::ranges::count(known, member.name) > 0) continue;
    const Entry* meant = find_below(*this, member.name);
    member.fail(fmt::format("unknown key '{}'", member.name),
                meant ? fmt::format("did you mean '{}'?", meant->key) : suggest(member.name, known));
  }
}

void Entry::exclusive(std::string_view one, std::string_view other) const {
  if (find(one) && find(other))
    find(other)->fail(fmt::format("'{}' and '{}' are alternatives, and both are given", one, other),
                      "remove one of them");
}

}  // namespace opflow
