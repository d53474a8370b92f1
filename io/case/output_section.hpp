#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

/// An average that is the same for the whole mesh is a monitor too.
void read_monitors(const Entry& root, const Definitions& definitions, TypeChecks& checked,
                   Case::Impl& problem);
Case::Impl::Output read_output(const Entry& root, const Definitions& definitions, TypeChecks& checked);

}  // namespace opflow
