#include <opflow/io/log/log_file.hpp>

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/log/pickle.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

/// SQLite would take what a removed log has left behind for part of a new one.
void remove_journals(const fs::path& path) {
  std::error_code ignored;
  for (const char* suffix : kJournalSuffixes) fs::remove(path.string() + suffix, ignored);
}

/// Of two runs that want the same name, exactly one gets it.
void publish(const fs::path& path, std::string_view contents) {
  std::error_code error;
  if (fs::exists(path, error)) LogFile::refuse_to_replace(path);
  fs::create_directories(path.parent_path(), error);
  remove_journals(path);

  const fs::path draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  replace_file(draft, contents);
  fs::create_hard_link(draft, path, error);
  const bool is_taken = error == std::errc::file_exists;
  if (error && !is_taken) fs::rename(draft, path, error);  // Not every file system has links.
  std::error_code ignored;
  fs::remove(draft, ignored);
  if (is_taken) LogFile::refuse_to_replace(path);
  if (error)
    throw RunError(complaint(path.string(), "cannot create the log: " + error.message(),
                             "check the folder's permissions and free space"));
}

Catalog catalog_of_own_log(const fs::path& path) try {
  Database database = Database::snapshot(path);
  Catalog catalog = read_catalog(database, path.string());
  if (!catalog.constants.contains(kLogVersionName))
    throw InputError(complaint(path.string(), "cannot continue a log that another program wrote"));
  return catalog;
} catch (const InputError& error) {
  // A reader's advice is to give another file, which a restart cannot do.
  const std::string_view message = error.what();
  throw InputError(
      complaint({}, message.substr(0, message.find('\n')), "move it away, and a new one is started"));
}

}  // namespace

void LogFile::create(const fs::path& path, int rank, const std::function<void(LogFile&)>& describe) {
  LogFile draft(Database::in_memory(path.string()), path.string(), rank);
  create_tables(draft.database_);
  describe(draft);
  draft.commit();
  publish(path, draft.database_.image());
}

void LogFile::rename(const fs::path& from, const fs::path& to) {
  // This fails unless the file alone holds all rows afterwards.
  LogFile(from, 0).database_.execute("pragma journal_mode = delete");
  remove_journals(to);
  std::error_code error;
  fs::rename(from, to, error);
  if (error)
    throw RunError(complaint(from.string(), "cannot rename the log: " + error.message(),
                             "check the folder's permissions"));
}

void LogFile::refuse_to_replace(const fs::path& path) {
  throw InputError(complaint(path.string(), "the log of an earlier run is in the way",
                             "remove it, or log to another file"));
}

LogFile::LogFile(Database database, std::string name, int rank)
    : database_(std::move(database)), name_(std::move(name)), rank_(rank) {}

LogFile::LogFile(const fs::path& path, int rank) : LogFile(Database::for_writing(path), path.string(), rank) {
  earlier_ = catalog_of_own_log(path);
  for (const Quantity& quantity : earlier_.quantities) quantities_.push_back(quantity.name);
  // With a write-ahead log, readers never hold up the run, and a commit does not wait for the disk.
  database_.execute("pragma synchronous = normal; pragma journal_mode = wal");
}

std::optional<double> LogFile::value_at(const std::string& quantity, std::int64_t step) {
  std::optional<double> value;
  if (std::ranges::count(quantities_, quantity) > 0)
    database_.scan(quantity, "step, value", [&](const Row& row) {
      if (row.integer(0) <= step) value = row.real(1);
    });
  return value;
}

void LogFile::rewind(std::int64_t step) {
  for (const std::string& quantity : quantities_)
    in_transaction()
        .prepare(fmt::format("delete from {} where step >= ?", sql_identifier(quantity)))
        .run({step});
  for (const char* table : {"warnings", "logging"})
    in_transaction().prepare(fmt::format("delete from {} where step > ?", table)).run({step});
}

void LogFile::set_constant(std::string name, const LogValue& value) {
  while (std::ranges::count(quantities_, name) > 0) name += "_constant";
  in_transaction().prepare("delete from constants where name = ?").run({name});
  database_.prepare("insert into constants values (?, ?, ?)").run({rank_, name, Blob{pickle(value)}});
}

std::size_t LogFile::add_quantity(const Quantity& quantity) {
  const std::string& name = quantity.name;
  const bool is_new = std::ranges::count(quantities_, name) == 0;
  if (is_new) {
    if (const std::string objection = objection_to_name(name, quantities_); !objection.empty())
      throw InputError(complaint(name_, fmt::format("cannot add a quantity called '{}': {}", name, objection),
                                 "keep the name that it had in the earlier run, or choose another"));
    // As the key, the step takes no room of its own and cannot repeat.
    in_transaction().execute(
        fmt::format("create table {} (step integer primary key, rank integer, value real)", name));
    database_.prepare("insert into quantities (name) values (?)").run({name});
    quantities_.push_back(name);
  }
  const SqlValue unit = quantity.unit.empty() ? SqlValue(nullptr) : SqlValue(quantity.unit);
  in_transaction()
      .prepare("update quantities set unit = ?, description = ?, default_aggregator = ? where name = ?")
      .run({unit, quantity.description, Blob{pickle(quantity.aggregator)}, name});
  database_.prepare("delete from constants where name = ?").run({name});  // It would hide the quantity.
  inserts_.push_back(database_.prepare(fmt::format("insert into {} values (?, {}, ?)", name, rank_)));
  return inserts_.size() - 1;
}

void LogFile::record(std::size_t quantity, std::int64_t step, double value) {
  // A step drives SQLite out of the processor's caches. A batch is still short enough to hide behind one.
  constexpr std::size_t kBatch = 512;
  waiting_.push_back({quantity, step, value});
  if (waiting_.size() >= kBatch) insert_waiting();
}

void LogFile::insert_waiting() {
  const std::vector<Value> batch = std::exchange(waiting_, {});
  if (!batch.empty()) in_transaction();
  for (const auto& [quantity, step, value] : batch) inserts_.at(quantity).run({step, value});
}

void LogFile::record(const Warning& warning, std::int64_t step) {
  const std::int64_t time = std::chrono::system_clock::to_time_t(warning.time), line = warning.line;
  if (warning.is_error)
    in_transaction()
        .prepare("insert into logging values (?, ?, ?, 'ERROR', ?, ?, ?)")
        .run({rank_, step, time, warning.message, warning.file, line});
  else
    in_transaction()
        .prepare("insert into warnings values (?, ?, ?, ?, ?, ?, ?)")
        .run({rank_, step, time, warning.message, warning.logger, warning.file, line});
}

void LogFile::commit() {
  insert_waiting();
  if (database_.in_transaction()) database_.execute("commit");
}

void LogFile::sync() {
  commit();
  database_.execute("pragma wal_checkpoint(passive)");
}

Database& LogFile::in_transaction() {
  if (!database_.in_transaction()) database_.execute("begin immediate");
  return database_;
}

}  // namespace opflow
