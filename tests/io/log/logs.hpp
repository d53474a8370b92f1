// What the tests of run logs share.
#pragma once

#include <sqlite3.h>

#include <opflow/core/base/error.hpp>
#include <opflow/io/log/log_reader.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace opflow::test {

/// A connection of its own to a log, as another program would open it.
class Sql {
 public:
  explicit Sql(const std::filesystem::path& path) {
    REQUIRE(sqlite3_open(path.c_str(), &connection_) == SQLITE_OK);
    (*this)("pragma synchronous = off");
  }
  Sql(const Sql&) = delete;
  Sql& operator=(const Sql&) = delete;
  ~Sql() { sqlite3_close(connection_); }

  /// Columns joined by commas, and rows by spaces.
  std::string operator()(const std::string& sql) const {
    const auto append = [](void* out, int columns, char** values, char**) {
      auto& text = *static_cast<std::string*>(out);
      for (int i = 0; i < columns; ++i)
        text += (i > 0 ? "," : " ") + std::string(values[i] ? values[i] : "NULL");
      return 0;
    };
    std::string text;
    const int status = sqlite3_exec(connection_, sql.c_str(), append, &text, nullptr);
    INFO(sqlite3_errmsg(connection_));
    REQUIRE(status == SQLITE_OK);
    return text.empty() ? text : text.substr(1);
  }

 private:
  sqlite3* connection_ = nullptr;
};

/// A folder with room for a log.
struct LogFolder : ScratchFolder {
  std::filesystem::path log = path() / "log.sqlite";

  /// "0,5.0 2,11.0": steps and their values.
  std::string series(const std::string& quantity) const {
    return Sql(log)("select step, round(value, 9) from " + quantity);
  }
  std::string steps(const std::string& quantity) const { return Sql(log)("select step from " + quantity); }
};

using Series = std::vector<std::pair<std::int64_t, double>>;

}  // namespace opflow::test
