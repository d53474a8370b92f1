// The file that one rank writes.
#pragma once

#include <opflow/core/base/logging.hpp>
#include <opflow/io/log/schema.hpp>

namespace opflow {

/// Other programs may read the file at any time, and see what has been committed.
class LogFile {
 public:
  /// Makes the file and its folder. It appears whole, with all that `describe` puts in it.
  /// Throws an InputError if the file exists.
  static void create(const std::filesystem::path& path, int rank,
                     const std::function<void(LogFile&)>& describe);

  /// Moves a file that no run has open, with the rows that a killed one has left beside it.
  static void rename(const std::filesystem::path& from, const std::filesystem::path& to);
  [[noreturn]] static void refuse_to_replace(const std::filesystem::path& path);

  /// Opens a file that create() has made, now or in an earlier run. Throws an InputError for any other.
  LogFile(const std::filesystem::path& path, int rank);

  /// What the file held when it was opened, less the changes that have been dropped since.
  const Catalog& earlier() const { return earlier_; }
  /// The last value of `quantity` at or before `step`.
  std::optional<double> value_at(const std::string& quantity, std::int64_t step);
  /// Drops the values and the changes from `step` on, and the warnings after it.
  void rewind(std::int64_t step);
  /// The same, except that the values with which a run ended at `step` stay unless their quantities are
  /// added. Those at `step` go only with the first new values, so that a kill leaves one or the other.
  void resume(std::int64_t step);

  /// Appends "_constant" to `name` for as long as it is a quantity's, which it would hide in logpyle.
  void set_constant(std::string name, const LogValue& value);
  /// Returns the number that record() takes: 0 for the first quantity, and so on. One of an earlier run
  /// keeps its values, and a constant of that name is removed.
  std::size_t add_quantity(const Quantity& quantity);
  /// At most once for a quantity and a step.
  void record(std::size_t quantity, std::int64_t step, double value);
  void record(const Warning& warning, std::int64_t step);
  void record(const LoggedChange& change);

  /// What is committed survives the end of the process, and what is also synced that of the machine.
  void commit();
  void sync();

 private:
  struct Value {
    std::size_t quantity;
    std::int64_t step;
    double value;
  };

  LogFile(Database database, int rank) : database_(std::move(database)), rank_(rank) {}
  void begin();
  /// Runs one statement in the open transaction, or in a new one.
  void write(const std::string& sql, std::initializer_list<SqlValue> parameters = {});
  void undo_changes(std::int64_t step);
  void drop_superseded();
  void insert_waiting();

  Database database_;
  std::int64_t rank_;
  Catalog earlier_;
  std::optional<std::int64_t> resumed_at_;
  /// The quantities whose values at that step have yet to go.
  std::vector<std::string> superseded_;
  std::vector<std::string> quantities_;
  std::vector<Statement> inserts_;
  std::vector<Value> waiting_;
};

// These look at files that no run has open, and change none.

/// The last step of a log that opflow wrote, or -1 if it has none. Nothing for any other file, or one too
/// damaged to tell.
std::optional<std::int64_t> last_logged_step(const std::filesystem::path& file);

/// Collective. Throws an InputError unless a run can go on writing `quantities` to each of `files`. Returns
/// the last step that any of them has, or -1.
std::int64_t check_resumable(const std::vector<std::filesystem::path>& files,
                             const std::vector<std::string>& quantities, const Communicator& ranks);

}  // namespace opflow
