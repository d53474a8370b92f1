#include <opflow/io/case/idle_keys.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

void warn_if_given(const Entry& table, std::initializer_list<std::string_view> keys, std::string_view cause,
                   std::string_view fix = "remove the key") {
  for (const std::string_view key : keys)
    if (const Entry* entry = table.find(key)) log_warning(entry->where(), cause, fix);
}

void warn_of_idle_scheme(const Entry& equation, const ConservationLaw& law) {
  if (!law.viscous_flux.empty()) return;
  if (!law.diffusivity)  // With one, the automatic step reads them.
    warn_if_given(equation, {"viscous_scheme", "penalty"},
                  "the equation has no viscous flux, so this has no effect");
  if (law.quadrature != 0 && law.flux.empty())
    warn_if_given(equation, {"quadrature"}, "the equation has no flux to integrate");
}

/// Viscous terms ignore a state where they have Neumann data, but other terms on faces would still read it.
void warn_of_idle_states(const Entry& root, const ConservationLaw& law) {
  std::vector<Expr> sources;
  for (const auto& entry : law.rhs) sources.push_back(entry.second);
  if (!law.flux.empty() || std::ranges::count(postorder(sources), Op::Lift, &Expr::op) > 0) return;
  for (const Entry& boundary : root.members_of("boundary"))
    if (boundary.kind == Entry::Kind::Table)
      for (const Entry& flux : boundary.members_of("viscous_flux"))
        warn_if_given(boundary, {flux.name},
                      "this boundary gives the field's viscous flux, so its value has no effect",
                      "give the value or the flux, not both");
}

void warn_of_idle_restart(const Entry* settings) {
  if (const Entry* solver = settings ? settings->find("solver") : nullptr; solver && solver->string == "cg")
    warn_if_given(*settings, {"restart"}, "only GMRES restarts, so this has no effect");
}

void warn_of_idle_output(const Entry& output, bool is_steady) {
  // Only monitor_every counts without a directory, for watches.
  const auto idle =
      std::ranges::find_if(output.table(), [](const Entry& e) { return e.name != "monitor_every"; });
  if (!output.find("directory") && idle != output.table().end())
    log_warning(idle->where(), "nothing will be written", "set output.directory as well");
  else if (is_steady)
    warn_if_given(output, {"every", "checkpoint_every", "keep_checkpoints", "monitor_every"},
                  "a steady case writes only its solution, so this has no effect");
}

}  // namespace

void warn_of_idle_keys(const Entry& root, const ConservationLaw& law) {
  warn_of_idle_scheme(*root.find("equation"), law);
  warn_of_idle_states(root, law);
  const Entry* steady = root.find("steady");
  warn_of_idle_restart(steady ? steady : root.find("time")->find("solve"));
  if (const Entry* output = root.find("output")) warn_of_idle_output(*output, steady != nullptr);
}

}  // namespace opflow
