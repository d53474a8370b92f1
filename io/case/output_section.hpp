#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// Refuses unknown keys in [output].
void check_output_keys(const Entry& root);

NamedExprs read_monitors(const Entry& root, TypeChecks& checked);
Case::Impl::Output read_output(const Entry& root, const Definitions& definitions, TypeChecks& checked);

}  // namespace opflow
