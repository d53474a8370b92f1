// SQLite with owned handles, and failures as RunErrors that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace opflow {

struct Blob {
  std::string bytes;
};

using SqlValue = std::variant<std::nullptr_t, std::int64_t, double, std::string, Blob>;

/// Parsed once and run often. It must not outlive its database.
class Statement {
 public:
  /// Runs the statement with `parameters` in place of its question marks.
  void run(std::initializer_list<SqlValue> parameters);

 private:
  friend class Database;
  struct Finalizer {
    void operator()(sqlite3_stmt* statement) const;
  };

  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}
  std::unique_ptr<sqlite3_stmt, Finalizer> handle_;
};

class Database {
 public:
  /// Opens an existing file for reading and writing. An empty file is an empty database.
  explicit Database(const std::filesystem::path& path);

  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  bool in_transaction() const;

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
  };

  std::unique_ptr<sqlite3, Closer> handle_;
};

bool is_sql_keyword(const std::string& word);

}  // namespace opflow
