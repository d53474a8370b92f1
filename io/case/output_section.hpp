#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {

NamedExprs read_monitors(const Entry& root, TypeChecks& checked);
Case::Impl::Output read_output(const Entry& root, const Definitions& definitions, TypeChecks& checked);

}  // namespace opflow
