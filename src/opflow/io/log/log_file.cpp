#include <opflow/io/log/log_file.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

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

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_plain_word(const std::string& name) {
  const auto fits = [](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, fits);
}

std::string lower_case(std::string word) {
  for (char& c : word)
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  return word;
}

/// Of two runs that want the same file, exactly one gets it.
std::filesystem::path create_new(const std::filesystem::path& path) {
  std::error_code reported_below;
  std::filesystem::create_directories(path.parent_path(), reported_below);
  if (std::FILE* file = std::fopen(path.c_str(), "wx")) {
    std::fclose(file);
    return path;
  }
  if (errno == EEXIST)
    throw InputError(complaint(path.string(), "the log of an earlier run is in the way",
                               "remove it, or log to another file"));
  const std::string cause = "cannot create the log: " + std::generic_category().message(errno);
  throw RunError(complaint(path.string(), cause, "check the folder's permissions and free space"));
}

}  // namespace

std::string objection_to_name(const std::string& name, const std::vector<std::string>& taken) {
  // Readers put these names into SQL without quotes, and SQL ignores case.
  if (!is_plain_word(name))
    return "a name there is an ASCII letter followed by letters, digits and underscores";
  const std::string lower = lower_case(name);
  if (is_sql_keyword(name) || lower.starts_with("sqlite_")) return "SQL reserves that name";
  if (std::ranges::count(kNamesOfTheFormat, lower) > 0) return "the file format reserves that name";
  for (const std::string& other : taken) {
    const std::string rival = lower_case(other);
    // NAME_main is the index that logpyle's tools give to the table NAME.
    if (lower == rival || lower == rival + "_main" || rival == lower + "_main")
      return fmt::format("it clashes with the log's '{}'", other);
  }
  return {};
}

LogFile::LogFile(const std::filesystem::path& path) : database_(create_new(path)) {
  // With a write-ahead log, readers never hold up the run, and a commit does not wait for the disk.
  database_.execute("pragma synchronous = normal; pragma journal_mode = wal");
  begin();
  database_.execute(kSchema);
}

void LogFile::add_constant(const std::string& name, const PlainValue& value) {
  begin();
  database_.prepare("insert into constants values (0, ?, ?)").run({name, Blob{pickle(value)}});
}

std::size_t LogFile::add_quantity(const Quantity& quantity) {
  ensure(objection_to_name(quantity.name, {}).empty(), "a quantity's name is fit for SQL");
  begin();
  const SqlValue unit = quantity.unit.empty() ? SqlValue(nullptr) : SqlValue(quantity.unit);
  database_.prepare("insert into quantities values (?, ?, ?, ?)")
      .run({quantity.name, unit, quantity.description, Blob{pickle(std::monostate())}});
  database_.execute(fmt::format("create table {} (step integer, rank integer, value real)", quantity.name));
  inserts_.push_back(database_.prepare(fmt::format("insert into {} values (?, 0, ?)", quantity.name)));
  return inserts_.size() - 1;
}

void LogFile::record(std::size_t quantity, std::int64_t step, double value) {
  begin();
  inserts_.at(quantity).run({step, value});
}

void LogFile::commit() {
  if (database_.in_transaction()) database_.execute("commit");
}

void LogFile::begin() {
  if (!database_.in_transaction()) database_.execute("begin");
}

}  // namespace opflow
