// What writers and readers of logpyle's schema, version 4, agree on.
#pragma once

#include <opflow/io/log/database.hpp>
#include <opflow/io/log/log_reader.hpp>

namespace opflow {

/// Goes up when the meaning of something in opflow's logs changes.
inline constexpr std::int64_t kLogVersion = 2;
inline constexpr const char* kLogVersionName = "opflow_log_version";
inline constexpr std::int64_t kLogpyleSchemaVersion = 4;

/// A row for each LoggedChange. The first change makes the table, which version 1 never has.
inline constexpr const char* kChangesTable = "opflow_changes";

void create_tables(Database& database);

/// Whether `name` is of the kind that later releases give to new quantities and constants, and users cannot.
bool is_reserved(const std::string& name);

/// Why a log that has constants and quantities called `taken` cannot have a quantity called `name`.
/// Empty if it can.
std::string objection_to_name(const std::string& name, const std::vector<std::string>& taken);

std::string pickle(Aggregator aggregator);

/// What a file says of itself.
struct Catalog {
  std::vector<Quantity> quantities;
  LogConstants constants;
  /// By step.
  std::vector<LoggedChange> changes;
};

/// Throws an InputError unless this is a log in a known version.
Catalog read_catalog(Database& database);

/// The constant `name`, if there is one and it is a T.
template <class T>
std::optional<T> find_constant(const LogConstants& constants, const std::string& name) {
  const auto found = constants.find(name);
  const T* value = found != constants.end() && found->second ? std::get_if<T>(&*found->second) : nullptr;
  return value ? std::optional(*value) : std::nullopt;
}

struct Sample {
  std::int64_t step;
  std::int64_t rank;
  double value;
};

/// In the order of the file.
std::vector<Sample> read_samples(Database& database, const std::string& quantity);
std::vector<LoggedWarning> read_warnings(Database& database);

}  // namespace opflow
