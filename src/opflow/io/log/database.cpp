#include <opflow/io/log/database.hpp>

#include <sqlite3.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

[[noreturn]] void fail(const std::string& file, const std::string& cause) {
  throw RunError(complaint(file, "cannot write the database: " + cause,
                           "check the folder's permissions and free space"));
}

void check(sqlite3* connection, int status) {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  fail(sqlite3_db_filename(connection, "main"), sqlite3_errmsg(connection));
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(const std::string& text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(const Blob& blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
  }
};

}  // namespace

void Statement::Finalizer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Statement::run(std::initializer_list<SqlValue> parameters) {
  sqlite3* connection = sqlite3_db_handle(handle_.get());
  int index = 0;
  for (const SqlValue& value : parameters)
    check(connection, std::visit(Binder{handle_.get(), ++index}, value));
  sqlite3_step(handle_.get());
  check(connection, sqlite3_reset(handle_.get()));  // Reports what went wrong in the step.
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close(connection); }

Database::Database(const std::filesystem::path& path) {
  // SQLite gives relative names such as ":memory:" and "file:x" a meaning of its own.
  const std::string name = std::filesystem::absolute(path).string();
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(connection);
  if (status != SQLITE_OK) fail(path.string(), sqlite3_errstr(status));
  constexpr int kPatienceMilliseconds = 5000;
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);
}

void Database::execute(const std::string& sql) {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Statement Database::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  check(handle_.get(), sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return Statement(statement);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

bool is_sql_keyword(const std::string& word) {
  return sqlite3_keyword_check(word.data(), static_cast<int>(word.size())) != 0;
}

}  // namespace opflow
