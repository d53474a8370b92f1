#include <opflow/io/case/average_section.hpp>

#include <fmt/core.h>

#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/case/time_section.hpp>

namespace opflow {
namespace {

/// In a list, each is a name, and is averaged under that name.
const std::string& name_in(const Entry& fields, const Entry& entry) {
  if (fields.kind != Entry::Kind::Array) return entry.name;
  if (!syntax::is_name(entry.text()))
    entry.fail("the average of this expression needs a name",
               fmt::format(R"(write a table, as in fields = {{ NAME = "{}" }})", entry.text()));
  return entry.text();
}

double read_start(const Entry& start, const Entry& time) {
  if (start.number() < 0) start.mismatch("a time of 0 or later");
  if (const Entry* end = time.find("end"); end && start.number() >= end->number())
    log_warning(start.where(), "the run ends before the averages start, so they stay 0",
                "give an earlier start, unless a restart is to go further");
  return start.number();
}

}  // namespace

Averaging read_averages(const Entry& root, const Definitions& definitions, TypeChecks& checked) {
  const Entry* table = root.find("average");
  if (!table) return {};
  table->allow({"fields", "start", "every"});
  if (takes_no_steps(root))
    table->fail("a steady case has no time to average over", "remove this table, or step in time");
  Averaging averaging;
  if (const Entry* start = table->find("start")) averaging.start = read_start(*start, *root.find("time"));
  if (const Entry* every = table->find("every")) averaging.every = every->count();

  std::vector<const Entry*> entries;
  if (const Entry* fields = table->find("fields")) {
    for (const Entry& entry : fields->kind == Entry::Kind::Array ? fields->array() : fields->table()) {
      averaging.fields.emplace_back(name_in(*fields, entry), checked.value(entry));
      entries.push_back(&entry);
    }
  } else {
    for (const auto& field : definitions.fields()) averaging.fields.emplace_back(field.name, field.input);
    entries.assign(averaging.fields.size(), table);
  }
  for (std::size_t i = 0; i < entries.size(); ++i)
    checked.declare_average(*entries[i], averaging.fields[i].first, averaging.fields[i].second);
  return averaging;
}

}  // namespace opflow
