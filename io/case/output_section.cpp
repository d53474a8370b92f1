#include <opflow/io/case/output_section.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/io/case/case_log.hpp>
#include <opflow/io/case/time_section.hpp>
#include <opflow/io/log/log_recorder.hpp>
#include <opflow/io/vtk/series.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/stepping/monitors.hpp>

namespace opflow {
namespace {

/// In a list, an expression is its own name, and a field or an average asks for what is written anyway.
NamedExprs read_derived(const Entry& fields, const Definitions& definitions,
                        const std::function<Expr(const Entry&)>& read) {
  const bool is_list = fields.kind == Entry::Kind::Array;
  NamedExprs derived;
  for (const Entry& entry : is_list ? fields.array() : fields.table()) {
    const std::string& name = is_list ? entry.text() : entry.name;
    const bool is_taken =
        std::ranges::count(definitions.fields(), name, &Definitions::Declared::name) > 0 ||
        std::ranges::count(definitions.averages(), name, &Definitions::Declared::name) > 0 ||
        std::ranges::count(derived, name, &NamedExprs::value_type::first) > 0;
    if (!is_list || !is_taken) derived.emplace_back(name, read(entry));
  }
  return derived;
}

void warn_of_idle_output(const Entry& output, bool is_steady) {
  // Only monitor_every counts without a directory, for watches.
  const auto idle =
      std::ranges::find_if(output.table(), [](const Entry& e) { return e.name != "monitor_every"; });
  if (!output.find("directory") && idle != output.table().end())
    log_warning(idle->where(), "nothing will be written", "set output.directory as well");
  else if (is_steady)
    for (const char* key : {"every", "checkpoint_every", "keep_checkpoints", "monitor_every"})
      if (const Entry* entry = output.find(key))
        log_warning(entry->where(), "a steady case writes only its solution, so this has no effect",
                    "remove the key");
}

}  // namespace

void read_monitors(const Entry& root, const Definitions& definitions, TypeChecks& checked,
                   Case::Impl& problem) {
  std::vector<Quantity> logged = standard_quantities();
  if (takes_no_steps(root)) logged.push_back({kResidual});
  const auto add = [&](const std::string& name, const Expr& monitor, const Place& place) {
    const PlaceScope scope(place);
    const Type type = checked.type_of(monitor);
    check_monitor(name, monitor, type);
    for (const auto& entry : entries_of(name, monitor, type)) {
      check_quantity_name(entry.first, logged, "monitor");
      logged.push_back({entry.first});
      problem.monitors.push_back(entry);
    }
    problem.monitor_shapes.emplace_back(name,
                                        is_complex(*type.dtype) ? with_parts(*type.shape) : *type.shape);
  };
  for (const Entry& entry : root.members_of("monitor")) add(entry.name, checked.value(entry), entry.place());
  for (const auto& [name, type, input] : definitions.averages())
    if (type.domain == Domain::scalar() && std::ranges::count(names_of(problem.monitor_shapes), name) == 0)
      add(name, input, input.place());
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
    output.fields =
        read_derived(*fields, definitions, [&](const Entry& entry) { return checked.value(entry); });
  for (const Entry& surface : table->members_of("surface"))
    output.surfaces.emplace(surface.name, read_derived(surface, definitions, [&](const Entry& entry) {
                              return checked.value_on(surface.name, entry);
                            }));
  if (const Entry* every = table->find("checkpoint_every"))
    output.checkpoint_every = every->positive_number();
  if (const Entry* keep = table->find("keep_checkpoints")) output.keep_checkpoints = keep->count();
  if (const Entry* every = table->find("monitor_every")) output.monitor_every = every->count();
  warn_of_idle_output(*table, takes_no_steps(root));
  return output;
}

}  // namespace opflow
