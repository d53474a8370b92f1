#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/models/model.hpp>
#include <opflow/models/templates.hpp>

namespace opflow {
namespace {

constexpr auto kTemplates = std::to_array<std::pair<std::string_view, models::Template>>({
    {"acoustics", models::acoustics},
    {"advection", models::advection},
    {"burgers", models::burgers},
    {"elasticity", models::elasticity},
    {"euler", models::euler},
    {"heat", models::heat},
    {"helmholtz", models::helmholtz},
    {"lattice_boltzmann", models::lattice_boltzmann},
    {"maxwell", models::maxwell},
    {"mhd", models::mhd},
    {"navier_stokes", models::navier_stokes},
    {"poisson", models::poisson},
    {"shallow_water", models::shallow_water},
});

}  // namespace

std::vector<std::string> model_names() { return names_of(kTemplates); }

models::Template models::find_template(const std::string& name) {
  for (const auto& [known, write] : kTemplates)
    if (known == name) return write;
  throw InputError(current_place(), fmt::format("there is no model '{}'", name),
                   suggest(name, model_names()));
}

}  // namespace opflow
