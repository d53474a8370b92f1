// Values that read another node of their line. They are *two-sided*, and what they read is *one-sided*.
#pragma once

#include <opflow/backends/opencl/axis_products.hpp>

namespace opflow::opencl {

/// The Partner values that pointwise `roots` read.
std::vector<Id> partners_under(const kernel::Graph& graph, const std::vector<Id>& roots);
/// Those of `roots` that are one-sided, and the one-sided values that the others read, at either node.
std::vector<Id> one_sided_under(const kernel::Graph& graph, const std::vector<Id>& roots);

/// Whether each two-sided value goes only into products along its own axis, so that it never leaves its line.
bool keeps_partners_on_lines(const FactoredKernel& kernel);
/// For any other kernel or mapping.
kernel::Kernel with_partners_as_products(kernel::Kernel kernel);

bool has_partners(const kernel::Kernel& kernel);

}  // namespace opflow::opencl
