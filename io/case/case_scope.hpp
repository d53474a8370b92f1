#pragma once

#include <list>
#include <mutex>

#include <opflow/core/base/communicator.hpp>
#include <opflow/io/case/definitions.hpp>
#include <opflow/solver/lookup_table.hpp>

namespace opflow {

/// What the expressions of a case may use: its names, and the files of its tables. It stays with the case,
/// for expressions that come later.
class CaseScope {
 public:
  /// The case's paths start from `folder`.
  CaseScope(std::shared_ptr<const Entry> root, std::filesystem::path folder, Communicator ranks);
  CaseScope(const CaseScope&) = delete;
  CaseScope& operator=(const CaseScope&) = delete;

  Definitions& definitions() { return definitions_; }
  /// The files that table() has read, by the names that were written.
  const std::map<std::string, std::filesystem::path>& table_files() const { return files_; }

  /// Paths in it start from the working directory. Safe from several threads.
  Expr parse(const std::string& text);
  /// Of one of the case's keys. Safe likewise.
  Expr expression(const Entry& entry);

 private:
  Expr table(const Entry& owner, const std::string& file, const Arg& at);

  std::shared_ptr<const Entry> root_;
  std::filesystem::path folder_;
  Communicator ranks_;
  std::map<std::string, std::filesystem::path> files_;
  std::map<std::filesystem::path, std::shared_ptr<const LookupTable>> tables_;
  Definitions definitions_;
  std::mutex mutex_;
  /// Definitions knows each by its address.
  std::list<Entry> later_;
};

}  // namespace opflow
