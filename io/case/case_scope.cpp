#include <opflow/io/case/case_scope.hpp>

#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/spreadsheet/table_file.hpp>

namespace opflow {

CaseScope::CaseScope(std::shared_ptr<const Entry> root, std::filesystem::path folder, Communicator ranks)
    : root_(std::move(root)),
      folder_(std::move(folder)),
      ranks_(std::move(ranks)),
      definitions_(*root_, std::bind_front(&CaseScope::table, this)) {}

Expr CaseScope::table(const Entry& owner, const std::string& file, const Arg& at) {
  const Entry name{.kind = Entry::Kind::Text, .key = owner.key, .origin = owner.origin, .string = file};
  const std::filesystem::path path = name.path(later_.empty() ? folder_ : "");
  if (!tables_.contains(path)) tables_[path] = owner.blaming([&] { return read_table(path, ranks_); });
  files_.emplace(file, path);
  return LookupTable::look_up(tables_.at(path), at);
}

Expr CaseScope::expression(const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  return definitions_.expression(entry);
}

Expr CaseScope::parse(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  return definitions_.expression(later_.emplace_back(Entry{.kind = Entry::Kind::Text,
                                                           .key = syntax::quote(syntax::shorten(text)),
                                                           .origin = "the expression",
                                                           .string = text}));
}

}  // namespace opflow
