// SQLite with owned handles, and failures that name the file: InputErrors in reading, RunErrors in writing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

struct sqlite3_stmt;

namespace opflow {

struct Connection;

struct Blob {
  std::string_view bytes;
};

using SqlValue = std::variant<std::nullptr_t, std::int64_t, double, std::string_view, Blob>;

/// The columns of a result, until the next one is read.
class Row {
 public:
  /// These two give nothing for a value of another type. NULL is SQLite's NaN.
  std::optional<std::int64_t> integer(int column) const;
  std::optional<double> real(int column) const;
  /// Of text or a blob; empty for NULL.
  std::string_view bytes(int column) const;

 private:
  friend class Database;
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  sqlite3_stmt* statement_;
};

/// Parsed once and run often. It must not outlive its database.
class Statement {
 public:
  /// Runs the statement with `parameters` in place of its question marks.
  void run(std::initializer_list<SqlValue> parameters);

 private:
  friend class Database;
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement(const Connection& connection, Handle handle)
      : connection_(&connection), handle_(std::move(handle)) {}
  const Connection* connection_;
  Handle handle_;
};

/// No file is trusted: its views, triggers and virtual tables are switched off.
class Database {
 public:
  /// An existing file. A failure rolls back the open transaction.
  static Database for_writing(const std::filesystem::path& path) { return open(path, /*is_reader=*/false); }
  /// A new one in memory. Messages call it `name`.
  static Database in_memory(const std::string& name);
  /// The file as it is now, whatever others write to it later.
  static Database snapshot(const std::filesystem::path& path);
  static Database snapshot(const std::string& name, std::string_view image);

  /// For messages.
  const std::string& name() const;
  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  bool in_transaction() const;

  /// Empty if there is no such table.
  std::vector<std::string> columns(const std::string& table);
  /// Visits each row of `table`. Time and memory are in proportion to the file's size, whatever it holds.
  void scan(const std::string& table, const std::string& columns,
            const std::function<void(const Row&)>& visit);

  /// Reads every page, and refuses a file that SQLite finds damaged.
  void check_pages();

  /// The bytes of a file that holds this database and uses a write-ahead log.
  std::string image() const;

  /// Throws the InputError for a file that is damaged in the way that `cause` says.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  Database(const std::string& name, const std::string& address, bool is_reader);
  /// Nothing if the file system lacks what SQLite shares a file by: locks, and maps of a side file.
  static std::optional<Database> open_shared(const std::filesystem::path& path, bool is_reader);
  static Database open(const std::filesystem::path& path, bool is_reader);
  void load_schema();
  void select(const std::string& sql, const std::function<void(const Row&)>& visit);

  std::shared_ptr<Connection> connection_;
};

/// A table's name as SQL takes it, whatever characters it has.
std::string sql_identifier(std::string_view name);
bool is_sql_keyword(const std::string& word);

}  // namespace opflow
