#include <opflow/io/log/schema.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/log/pickle.hpp>

namespace opflow {
namespace {

// logpyle's tools need all four tables, even where they stay empty.
constexpr const char* kSchema = R"(
  create table constants (rank integer, name text, value blob);
  create table quantities (name text, unit text, description text, default_aggregator blob);
  create table warnings (rank integer, step integer, unixtime integer, message text, category text,
                         filename text, lineno integer);
  create table logging (rank integer, step integer, unixtime integer, level text, message text,
                        filename text, lineno integer);
)";

constexpr std::array kNamesOfTheFormat{"constants", "quantities", "warnings", "logging", "runs", "math"};

std::string lower_case(std::string word) {
  for (char& c : word)
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  return word;
}

bool is_control(unsigned char c) { return c < ' ' || c == 0x7F; }

/// Python has several functions for each. Any other leaves the choice to the query.
Aggregator unpickle_aggregator(std::string_view bytes) {
  const std::string function = pickled_function(bytes);
  const std::string module = function.substr(0, function.find('.'));
  if (module != "builtins" && module != "__builtin__" && module != "statistics" && module != "numpy")
    return Aggregator::None;
  const std::string name = function.substr(function.rfind('.') + 1);
  if (name == "min" || name == "amin") return Aggregator::Min;
  if (name == "max" || name == "amax") return Aggregator::Max;
  if (name == "fmean" || name == "mean" || name == "average") return Aggregator::Average;
  return name == "sum" ? Aggregator::Sum : Aggregator::None;
}

void check_version(const LogConstants& constants, const std::string& key, std::int64_t known,
                   const std::string& file) {
  if (!constants.contains(key)) return;
  const std::optional<std::int64_t> version = find_constant<std::int64_t>(constants, key);
  if (version && *version <= known) return;
  throw InputError(file,
                   fmt::format("the log's {} is {}, and this opflow reads up to {}", key,
                               version ? std::to_string(*version) : "no whole number", known),
                   "read it with a newer opflow");
}

void check_count(const Database& database, std::size_t count, std::string_view what) {
  constexpr std::size_t kMostNames = 10'000;
  if (count > kMostNames) database.refuse(fmt::format("it has more than {} {}", kMostNames, what));
}

}  // namespace

void create_tables(Database& database) { database.execute(kSchema); }

bool is_reserved(const std::string& name) { return lower_case(name).starts_with("opflow_"); }

std::string objection_to_name(const std::string& name, const std::vector<std::string>& taken) {
  // Readers put these names into SQL without quotes, and SQL ignores the case of ASCII letters.
  const std::string lower = lower_case(name);
  if (is_sql_keyword(name) || lower.starts_with("sqlite_")) return "SQL reserves that name";
  if (!syntax::is_name(name) || name.front() == '_')
    return "a name there is no keyword, and is a letter followed by letters, digits and underscores";
  if (std::ranges::count(kNamesOfTheFormat, lower) > 0 || is_reserved(name))
    return "the file format reserves that name";
  for (const std::string& other : taken) {
    const std::string rival = lower_case(other);
    // NAME_main is the index that logpyle's tools give to the table NAME.
    if (lower == rival || lower == rival + "_main" || rival == lower + "_main")
      return fmt::format("it clashes with the log's '{}'", other);
  }
  return {};
}

std::string pickle(Aggregator aggregator) {
  switch (aggregator) {
    case Aggregator::None: return pickle(std::monostate());
    case Aggregator::Min: return pickle_function("builtins", "min");
    case Aggregator::Max: return pickle_function("builtins", "max");
    case Aggregator::Average: return pickle_function("statistics", "fmean");
    case Aggregator::Sum: return pickle_function("builtins", "sum");
  }
  unreachable();
}

Catalog read_catalog(Database& database) {
  if (!database.columns("runs").empty())
    throw InputError(database.name(), "this file holds runs that runalyzer has gathered",
                     "give the files that it was gathered from, one run at a time");
  Catalog catalog;
  database.scan("constants", "name, value", [&](const Row& row) {
    catalog.constants[std::string(row.bytes(0))] = unpickle(row.bytes(1));
    check_count(database, catalog.constants.size(), "constants");
  });
  check_version(catalog.constants, kLogVersionName, kLogVersion, database.name());
  check_version(catalog.constants, "schema_version", kLogpyleSchemaVersion, database.name());

  database.scan("quantities", "name, unit, description, default_aggregator", [&](const Row& row) {
    if (std::ranges::any_of(row.bytes(0), is_control))
      database.refuse("the name of a quantity has a control character");
    catalog.quantities.push_back({.name = std::string(row.bytes(0)),
                                  .unit = std::string(row.bytes(1)),
                                  .description = std::string(row.bytes(2)),
                                  .aggregator = unpickle_aggregator(row.bytes(3))});
    check_count(database, catalog.quantities.size(), "quantities");
  });

  if (database.columns(kChangesTable).empty()) return catalog;
  database.scan(kChangesTable, "step, name, kind, value", [&](const Row& row) {
    catalog.changes.push_back({row.integer(0).value_or(0), std::string(row.bytes(1)),
                               row.bytes(2) == "description", unpickle(row.bytes(3)).value_or(LogValue())});
    check_count(database, catalog.changes.size(), "changes");
  });
  std::ranges::stable_sort(catalog.changes, {}, &LoggedChange::step);
  return catalog;
}

std::vector<Sample> read_samples(Database& database, const std::string& quantity) {
  std::vector<Sample> samples;
  database.scan(quantity, "step, rank, value", [&](const Row& row) {
    const auto step = row.integer(0), rank = row.integer(1);
    const auto value = row.real(2);
    if (!step || !rank || !value)
      database.refuse(fmt::format("row {} of '{}' is not a step, a rank and a number", samples.size() + 1,
                                  syntax::shorten(quantity)));
    samples.push_back({*step, *rank, *value});
  });
  return samples;
}

std::vector<LoggedWarning> read_warnings(Database& database) {
  std::vector<LoggedWarning> warnings;
  const auto add = [&](const Row& row) {
    warnings.push_back({row.integer(0).value_or(0), row.integer(1).value_or(0), std::string(row.bytes(2))});
  };
  // Early versions of the schema have neither these tables nor their ranks.
  if (const auto columns = database.columns("warnings"); !columns.empty())
    database.scan("warnings",
                  std::ranges::count(columns, "rank") ? "rank, step, message" : "0, step, message", add);
  if (!database.columns("logging").empty())
    database.scan("logging", "rank, step, message, level", [&](const Row& row) {
      if (row.bytes(3) != "DEBUG" && row.bytes(3) != "INFO") add(row);
    });
  return warnings;
}

}  // namespace opflow
