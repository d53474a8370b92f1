#include <opflow/io/case/output_section.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/io/log/schema.hpp>
#include <opflow/io/vtk/series.hpp>

namespace opflow {
namespace {

/// In a list, an expression is its own name, and a field asks for what is written anyway.
NamedExprs read_derived(const Entry& fields, const Definitions& definitions, TypeChecks& checked) {
  const bool is_list = fields.kind == Entry::Kind::Array;
  NamedExprs derived;
  for (const Entry& entry : is_list ? fields.array() : fields.table()) {
    const std::string& name = is_list ? entry.text() : entry.name;
    if (name.empty()) entry.fail("the name is empty", "VTK needs a name for each array");
    require_vtk_name(entry.where(), name);
    const bool taken = std::ranges::count(definitions.fields(), name, &Definitions::Declared::name) > 0 ||
                       std::ranges::count(derived, name, &NamedExprs::value_type::first) > 0;
    if (!taken)
      derived.emplace_back(name, checked.derived_field(entry));
    else if (!is_list)
      entry.fail(fmt::format("'{}' is one of equation.fields, which are always written", name),
                 "give the expression another name");
  }
  return derived;
}

}  // namespace

void check_output_keys(const Entry& root) {
  if (const Entry* output = root.find("output"))
    output->allow({"directory", "every", "fields", "checkpoint_every", "keep_checkpoints", "monitor_every"});
}

NamedExprs read_monitors(const Entry& root, TypeChecks& checked) {
  NamedExprs monitors;
  for (const Entry& entry : root.members_of("monitor")) {
    if (const std::string objection = objection_to_name(entry.name, {}); !objection.empty())
      entry.fail(fmt::format("the log cannot hold a monitor called '{}': {}", entry.name, objection),
                 "rename the monitor, to something like 'total_energy' or 'p_max'");
    monitors.emplace_back(entry.name, checked.monitor(entry));
  }
  return monitors;
}

Case::Impl::Output read_output(const Entry& root, const Definitions& definitions, TypeChecks& checked) {
  Case::Impl::Output output;
  const Entry* table = root.find("output");
  if (!table) return output;
  if (const Entry* directory = table->find("directory")) {
    output.directory = directory->path({});
    for (const auto& field : definitions.fields())
      require_vtk_name(to_string(field.input.place()), field.name);
  }
  if (const Entry* every = table->find("every")) output.every = every->positive_number();
  if (const Entry* fields = table->find("fields"))
    output.fields = read_derived(*fields, definitions, checked);
  if (const Entry* every = table->find("checkpoint_every"))
    output.checkpoint_every = every->positive_number();
  if (const Entry* keep = table->find("keep_checkpoints")) output.keep_checkpoints = keep->count();
  if (const Entry* every = table->find("monitor_every")) output.monitor_every = every->count();
  return output;
}

}  // namespace opflow
