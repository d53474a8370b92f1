#include <opflow/io/log/log_file.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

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

  const fs::path draft = name_for_draft(path);
  replace_file(draft, contents);
  fs::create_hard_link(draft, path, error);
  const bool is_taken = error == std::errc::file_exists;
  if (error && !is_taken) fs::rename(draft, path, error);  // Not every file system has links.
  std::error_code ignored;
  fs::remove(draft, ignored);
  if (is_taken) LogFile::refuse_to_replace(path);
  if (error)
    throw RunError(path.string(), "cannot create the log: " + error.message(),
                   "check the folder's permissions and free space");
}

/// Gives what `inspect` does for a log that opflow wrote, and refuses any other file.
template <class Inspect>
auto inspect_own_log(const fs::path& path, Inspect inspect) try {
  Database database = Database::snapshot(path);
  const Catalog catalog = read_catalog(database);
  if (!catalog.constants.contains(kLogVersionName))
    throw InputError(path.string(), "cannot continue a log that another program wrote");
  return inspect(database, catalog);
} catch (const InputError& error) {
  // A reader's advice is to give another file, which a restart cannot do.
  throw InputError(error.place(), error.cause(), "move it away, and a new one is started");
}

std::int64_t last_step_in(Database& database) {
  std::int64_t last = -1;
  database.scan("step", "step", [&](const Row& row) { last = std::max(last, row.integer(0).value_or(-1)); });
  return last;
}

void require_new_name(const std::string& file, const std::string& name,
                      const std::vector<std::string>& earlier) {
  if (const std::string objection = objection_to_name(name, earlier); !objection.empty())
    throw InputError(file, fmt::format("cannot add a quantity called '{}': {}", name, objection),
                     "keep the name that it had in the earlier run, or choose another");
}

std::int64_t check_file(const fs::path& path, const std::vector<std::string>& quantities) {
  std::vector<std::string> earlier;
  const std::int64_t last = inspect_own_log(path, [&](Database& database, const Catalog& catalog) {
    database.check_pages();
    for (const Quantity& quantity : catalog.quantities) {
      earlier.push_back(quantity.name);
      if (database.columns(quantity.name) != std::vector<std::string>{"step", "rank", "value"})
        database.refuse(fmt::format("the table '{}' is missing, or has other columns", quantity.name));
    }
    for (const char* table : {"warnings", "logging"})
      if (database.columns(table).empty()) database.refuse(fmt::format("it has no table '{}'", table));
    return last_step_in(database);
  });
  for (const std::string& name : quantities)
    if (std::ranges::count(earlier, name) == 0) require_new_name(path.string(), name, earlier);
  if (access(path.c_str(), W_OK) != 0)
    throw InputError(path.string(), "cannot continue the log: " + std::generic_category().message(errno),
                     "check its permissions");
  return last;
}

}  // namespace

void LogFile::create(const fs::path& path, int rank, const std::function<void(LogFile&)>& describe) {
  LogFile draft(Database::in_memory(path.string()), rank);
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
    throw RunError(from.string(), "cannot rename the log: " + error.message(),
                   "check the folder's permissions");
}

void LogFile::refuse_to_replace(const fs::path& path) {
  throw InputError(path.string(), "the log of an earlier run is in the way",
                   "remove it, or log to another file");
}

LogFile::LogFile(const fs::path& path, int rank) : LogFile(Database::for_writing(path), rank) {
  earlier_ = inspect_own_log(path, [](Database&, const Catalog& catalog) { return catalog; });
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
  resume(step);
  superseded_ = quantities_;
  drop_superseded();
}

void LogFile::resume(std::int64_t step) {
  if (last_step_in(database_) > step) {
    superseded_ = quantities_;
    for (const std::string& quantity : quantities_)
      write(fmt::format("delete from {} where step > ?", sql_identifier(quantity)), {step});
    for (const char* table : {"warnings", "logging"})
      write(fmt::format("delete from {} where step > ?", table), {step});
  }
  undo_changes(step);
  resumed_at_ = step;
}

void LogFile::drop_superseded() {
  for (const std::string& quantity : std::exchange(superseded_, {}))
    write(fmt::format("delete from {} where step = ?", sql_identifier(quantity)), {*resumed_at_});
}

void LogFile::undo_changes(std::int64_t step) {
  for (auto& changes = earlier_.changes; !changes.empty() && changes.back().step >= step;
       changes.pop_back()) {
    const auto& [at, name, is_description, before] = changes.back();
    write(fmt::format("delete from {} where step >= ?", kChangesTable), {at});
    const auto quantity = std::ranges::find(earlier_.quantities, name, &Quantity::name);
    if (!is_description) {
      set_constant(name, before);
      earlier_.constants[name] = before;
    } else if (const auto* text = std::get_if<std::string>(&before);
               text && quantity != earlier_.quantities.end()) {
      write("update quantities set description = ? where name = ?", {*text, name});
      quantity->description = *text;
    }
  }
}

void LogFile::set_constant(std::string name, const LogValue& value) {
  while (std::ranges::count(quantities_, name) > 0) name += "_constant";
  write("delete from constants where name = ?", {name});
  write("insert into constants values (?, ?, ?)", {rank_, name, Blob{pickle(value)}});
}

std::size_t LogFile::add_quantity(const Quantity& quantity) {
  const std::string& name = quantity.name;
  const bool is_new = std::ranges::count(quantities_, name) == 0;
  if (is_new) {
    require_new_name(database_.name(), name, quantities_);
    // As the key, the step takes no room of its own and cannot repeat.
    write(fmt::format("create table {} (step integer primary key, rank integer, value real)", name));
    write("insert into quantities (name) values (?)", {name});
    quantities_.push_back(name);
  } else if (resumed_at_) {
    superseded_.push_back(name);
  }
  const SqlValue unit = quantity.unit.empty() ? SqlValue(nullptr) : SqlValue(quantity.unit);
  write("update quantities set unit = ?, description = ?, default_aggregator = ? where name = ?",
        {unit, quantity.description, Blob{pickle(quantity.aggregator)}, name});
  write("delete from constants where name = ?", {name});  // It would hide the quantity.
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
  if (batch.empty()) return;
  begin();
  drop_superseded();
  for (const auto& [quantity, step, value] : batch) inserts_.at(quantity).run({step, value});
}

void LogFile::record(const Warning& warning, std::int64_t step) {
  const std::int64_t time = std::chrono::system_clock::to_time_t(warning.time), line = warning.line;
  if (warning.is_error)
    write("insert into logging values (?, ?, ?, 'ERROR', ?, ?, ?)",
          {rank_, step, time, warning.message, warning.file, line});
  else
    write("insert into warnings values (?, ?, ?, ?, ?, ?, ?)",
          {rank_, step, time, warning.message, warning.logger, warning.file, line});
}

void LogFile::record(const LoggedChange& change) {
  write(fmt::format("create table if not exists {} (step integer, name text, kind text, value blob)",
                    kChangesTable));
  const std::string_view kind = change.is_description ? "description" : "constant";
  write(fmt::format("insert into {} values (?, ?, ?, ?)", kChangesTable),
        {change.step, change.name, kind, Blob{pickle(change.before)}});
}

void LogFile::commit() {
  insert_waiting();
  if (database_.in_transaction()) database_.execute("commit");
}

void LogFile::sync() {
  commit();
  database_.execute("pragma wal_checkpoint(passive)");
}

void LogFile::begin() {
  if (!database_.in_transaction()) database_.execute("begin immediate");
}

void LogFile::write(const std::string& sql, std::initializer_list<SqlValue> parameters) {
  begin();
  database_.prepare(sql).run(parameters);
}

std::optional<std::int64_t> last_logged_step(const fs::path& file) try {
  return inspect_own_log(file, [](Database& database, const Catalog&) { return last_step_in(database); });
} catch (const InputError&) {
  return std::nullopt;
}

std::int64_t check_resumable(const std::vector<fs::path>& files, const std::vector<std::string>& quantities,
                             const Communicator& ranks) {
  std::int64_t last = -1;
  ranks.agree([&] {
    for (std::size_t i = ranks.rank(); i < files.size(); i += ranks.size())
      last = std::max(last, check_file(files[i], quantities));
  });
  return std::ranges::max(ranks.all_gather(last));
}

}  // namespace opflow
