#include <opflow/io/log/database.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include <fmt/core.h>
#include <sqlite3.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

struct Connection {
  Connection(std::string name, bool is_reader) : name(std::move(name)), is_reader(is_reader) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { sqlite3_close(handle); }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    std::string cause = sqlite3_errmsg(handle);
    const bool of_system = status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
    if (const int error = sqlite3_system_errno(handle); of_system && error != 0)
      cause += fmt::format(" ({})", std::generic_category().message(error));
    if (is_reader)
      throw InputError(name, "cannot read the log: " + cause,
                       "give a readable, complete log that opflow or logpyle wrote");
    // What SQLite keeps of a failed transaction depends on where it failed.
    sqlite3_exec(handle, "rollback", nullptr, nullptr, nullptr);
    throw RunError(name, "cannot write the log: " + cause, "check the folder's permissions and free space");
  }

  std::string name;
  bool is_reader;
  sqlite3* handle = nullptr;
};

namespace {

namespace fs = std::filesystem;

/// Two bytes of the file's header say which kind of journal it has.
enum class Journal : char { Rollback = 1, WriteAhead = 2 };

void set_journal(std::string& image, Journal journal) {
  constexpr std::size_t kOffset = 18;
  if (image.size() >= kOffset + 2) image.replace(kOffset, 2, 2, static_cast<char>(journal));
}

/// Plain names will not do: SQLite gives some, such as ":memory:", a meaning of their own.
std::string uri(const fs::path& path) {
  std::string text = "file://";
  for (const char c : fs::absolute(path).string())
    text += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02x}", int{c}) : std::string(1, c);
  return text;
}

void distrust(sqlite3* handle) {
  constexpr int kLongestValue = 64 << 20, kLongestStatement = 100'000;
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kLongestValue);
  sqlite3_limit(handle, SQLITE_LIMIT_SQL_LENGTH, kLongestStatement);
  sqlite3_drop_modules(handle, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_DQS_DML})
    sqlite3_db_config(handle, feature, 0, nullptr);
}

/// Asked apart from a statement, since SQLite takes ENOLCK for another's lock, and waits for it.
bool can_lock(sqlite3* handle) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  errno = 0;
  const int status = file->pMethods->xLock(file, SQLITE_LOCK_SHARED);
  if (status != SQLITE_OK) return status == SQLITE_BUSY && errno != ENOLCK;
  file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
  return true;
}

bool has_newer_rows(const fs::path& path) {
  std::error_code absent;
  return fs::file_size(path.string() + "-wal", absent) > 0 && !absent;
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
  }
};

/// A lower bound on the bytes that the current row takes in the file.
std::int64_t stored_size(sqlite3_stmt* statement) {
  std::int64_t size = 4;
  for (int i = 0; i < sqlite3_column_count(statement); ++i)
    if (const int type = sqlite3_column_type(statement, i); type == SQLITE_TEXT || type == SQLITE_BLOB)
      size += sqlite3_column_bytes(statement, i) / 2;  // The file may be in UTF-16, which can be shorter.
  return size;
}

}  // namespace

std::optional<std::int64_t> Row::integer(int column) const {
  if (sqlite3_column_type(statement_, column) != SQLITE_INTEGER) return std::nullopt;
  return sqlite3_column_int64(statement_, column);
}

std::optional<double> Row::real(int column) const {
  const int type = sqlite3_column_type(statement_, column);
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) return std::nullopt;
  return type == SQLITE_NULL ? NAN : sqlite3_column_double(statement_, column);
}

std::string_view Row::bytes(int column) const {
  const bool is_blob = sqlite3_column_type(statement_, column) == SQLITE_BLOB;
  const void* data =
      is_blob ? sqlite3_column_blob(statement_, column) : sqlite3_column_text(statement_, column);
  if (!data) return {};
  return {static_cast<const char*>(data), static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Statement::run(std::initializer_list<SqlValue> parameters) {
  int index = 0;
  for (const SqlValue& value : parameters)
    connection_->check(std::visit(Binder{handle_.get(), ++index}, value));
  sqlite3_step(handle_.get());
  connection_->check(sqlite3_reset(handle_.get()));  // Reports what went wrong in the step.
}

Database::Database(const std::string& name, const std::string& address, bool is_reader)
    : connection_(std::make_shared<Connection>(name, is_reader)) {
  // Readers ask for write access too, if it is to be had: only then does SQLite remove its side files.
  constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
  constexpr int kPatienceMilliseconds = 5000;
  connection_->check(sqlite3_open_v2(address.c_str(), &connection_->handle, kFlags, nullptr));
  sqlite3_busy_timeout(connection_->handle, kPatienceMilliseconds);
  distrust(connection_->handle);
}

std::optional<Database> Database::open_shared(const fs::path& path, bool is_reader) {
  std::error_code unknown;
  std::vector<std::string> new_side_files;
  for (const char* suffix : {"-wal", "-shm"})
    if (!fs::exists(path.string() + suffix, unknown)) new_side_files.push_back(path.string() + suffix);
  // Reading changes nothing, so the rows that are only in the write-ahead log stay there.
  const bool spares_rows = is_reader && has_newer_rows(path);

  Database database(path.string(), uri(path), is_reader);
  sqlite3* handle = database.connection_->handle;
  if (!can_lock(handle)) return std::nullopt;
  const int status = sqlite3_exec(handle, "pragma schema_version", nullptr, nullptr, nullptr);
  const bool is_usable = status != SQLITE_CANTOPEN && status != SQLITE_READONLY && status != SQLITE_IOERR;
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, spares_rows || !is_usable, nullptr);
  if (is_usable) return database;
  for (const std::string& file : new_side_files) fs::remove(file, unknown);
  return std::nullopt;
}

Database Database::open(const fs::path& path, bool is_reader) {
  if (const std::optional<Database> shared = open_shared(path, is_reader)) return *shared;
  if (is_reader && !has_newer_rows(path)) return {path.string(), uri(path) + "?immutable=1", true};
  // With exclusive locking, the index of the write-ahead log is in this process's memory.
  Database database(path.string(), uri(path) + "?vfs=unix-none", is_reader);
  sqlite3_db_config(database.connection_->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_reader, nullptr);
  database.execute("pragma locking_mode = exclusive");
  return database;
}

Database Database::in_memory(const std::string& name) { return {name, ":memory:", false}; }

Database Database::snapshot(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    throw InputError(path.string(),
                     "cannot read the log: " + (error ? error.message() : "it is not a plain file"),
                     "give the path of a file such as out/log.sqlite");
  Database database = open(path, /*is_reader=*/true);
  database.load_schema();
  return database;
}

Database Database::snapshot(const std::string& name, std::string_view image) {
  Database database(name, ":memory:", true);
  std::string plain(image);
  set_journal(plain, Journal::Rollback);  // In memory there is no other kind.
  auto* copy = static_cast<unsigned char*>(sqlite3_malloc64(plain.size() + 1));
  if (!copy) throw std::bad_alloc();
  std::ranges::copy(plain, copy);
  const Connection& connection = *database.connection_;
  connection.check(sqlite3_deserialize(connection.handle, "main", copy, std::ssize(plain), std::ssize(plain),
                                       SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY));
  database.load_schema();
  return database;
}

void Database::load_schema() {
  constexpr int kMostInstructions = 2'000'000;  // A table takes about ten. Damaged pages may lead in circles.
  sqlite3* handle = connection_->handle;
  sqlite3_progress_handler(handle, kMostInstructions, [](void*) { return 1; }, nullptr);
  const int status = sqlite3_exec(
      handle,
      "pragma query_only = on; pragma cell_size_check = on; begin; select 1 from sqlite_master limit 1",
      nullptr, nullptr, nullptr);
  sqlite3_progress_handler(handle, 0, nullptr, nullptr);
  connection_->check(status);
}

const std::string& Database::name() const { return connection_->name; }

void Database::execute(const std::string& sql) {
  connection_->check(sqlite3_exec(connection_->handle, sql.c_str(), nullptr, nullptr, nullptr));
}

Statement Database::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  connection_->check(sqlite3_prepare_v2(connection_->handle, sql.c_str(), -1, &statement, nullptr));
  return {*connection_, {statement, sqlite3_finalize}};
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_->handle) == 0; }

void Database::select(const std::string& sql, const std::function<void(const Row&)>& visit) {
  const Statement statement = prepare(sql);
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement.handle_.get())) == SQLITE_ROW) visit(Row(statement.handle_.get()));
  connection_->check(status);
}

std::vector<std::string> Database::columns(const std::string& table) {
  constexpr int kName = 1, kHidden = 6;
  std::vector<std::string> names;
  const auto holds_rows = [&] {  // Unlike a view, whose columns may take any time to work out.
    return sqlite3_table_column_metadata(connection_->handle, "main", table.c_str(), nullptr, nullptr,
                                         nullptr, nullptr, nullptr, nullptr) == SQLITE_OK;
  };
  if (!holds_rows()) return names;
  select(fmt::format("pragma table_xinfo({})", sql_identifier(table)), [&](const Row& row) {
    if (row.integer(kHidden) != 0) refuse(fmt::format("the table '{}' has a computed column", table));
    names.emplace_back(row.bytes(kName));
  });
  return names;
}

void Database::scan(const std::string& table, const std::string& columns,
                    const std::function<void(const Row&)>& visit) {
  if (this->columns(table).empty()) refuse(fmt::format("it has no table '{}'", table));
  std::int64_t bytes_left = 1;
  for (const char* factor : {"pragma page_count", "pragma page_size"})
    select(factor, [&](const Row& row) { bytes_left *= row.integer(0).value_or(0); });
  select(fmt::format("select {} from {} not indexed", columns, sql_identifier(table)), [&](const Row& row) {
    bytes_left -= stored_size(row.statement_);
    if (bytes_left < 0) refuse(fmt::format("the table '{}' yields more than the file can hold", table));
    visit(row);
  });
}

void Database::check_pages() {
  select("pragma quick_check(1)", [&](const Row& row) {
    if (row.bytes(0) != "ok") refuse("its pages do not fit together");
  });
}

std::string Database::image() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(connection_->handle, "main", &size, 0), sqlite3_free);
  if (!bytes) throw std::bad_alloc();
  std::string image(bytes.get(), bytes.get() + size);
  set_journal(image, Journal::WriteAhead);
  return image;
}

void Database::refuse(std::string_view cause) const {
  throw InputError(connection_->name, fmt::format("this is not a log, or a damaged one: {}", cause),
                   "give a complete log that opflow or logpyle wrote");
}

std::string sql_identifier(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

bool is_sql_keyword(const std::string& word) {
  return sqlite3_keyword_check(word.data(), static_cast<int>(word.size())) != 0;
}

}  // namespace opflow
