// [source] and [receivers].
#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// Collective. Adds what the sources give to the rates, by field.
void add_point_sources(const Entry& root, const Mesh& mesh, Definitions& definitions, TypeChecks& checked,
                       ConservationLaw::Table& rhs);

/// Collective. `problem` has its mesh and its output.
std::vector<Case::Impl::Receivers> read_receivers(const Entry& root, Definitions& definitions,
                                                  TypeChecks& checked, const Case::Impl& problem);

/// Where the receivers of that name are written, in the output folder.
std::string receivers_file_name(const std::string& name);
bool is_receivers_file_name(std::string_view name);

}  // namespace opflow
