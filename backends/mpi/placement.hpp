#pragma once

#include <opflow/core/base/communicator.hpp>

namespace opflow {

/// Collective among the ranks on one computer. The first call sets node_share(), and holds TBB and PoCL to
/// this rank's share of the cores.
void take_share(const Communicator& node);

}  // namespace opflow
