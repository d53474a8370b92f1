#include <opflow/io/case/sponge_keys.hpp>

#include <opflow/core/base/logging.hpp>
#include <opflow/io/case/time_section.hpp>
#include <opflow/models/open_conditions.hpp>
#include <opflow/solver/laws/sponge.hpp>
#include <opflow/solver/laws/sponge_targets.hpp>

namespace opflow {

void read_sponges(const Entry& root, TypeChecks& checked, ConservationLaw& law) {
  ConservationLaw::Table widths;
  for (const Entry& boundary : root.members_of("boundary")) {
    const Entry* sponge = boundary.kind == Entry::Kind::Table ? boundary.find("sponge") : nullptr;
    if (!sponge) continue;
    if (const Entry* type = boundary.find("type"); type && is_open_condition(type->string))
      law.model.open_boundaries.insert(boundary.name);
    const Expr width = checked.magnitude(*sponge, "width of a sponge");
    check_sponge(law, boundary.name, width);
    if (!takes_no_steps(root) || given_target(law, boundary.name))
      widths.emplace(boundary.name, width);
    else if (root.find("eigen"))
      sponge->fail("this sponge relaxes towards a running mean, whose own modes would hide the equation's",
                   "give the boundary the whole state outside, as 'far_field' does");
    else
      log_warning(sponge->where(),
                  "this sponge damps only what changes in time, so it has no effect on a steady case",
                  "leave it out");
  }
  add_sponges(law, widths);
}

}  // namespace opflow
