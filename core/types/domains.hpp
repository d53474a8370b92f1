// The rules for domains.
#pragma once

#include <opflow/core/types/network.hpp>

namespace opflow::typing {

/// By node. An input that neither an argument nor an annotation decides gets the widest that its uses allow.
std::vector<std::optional<Domain>> infer_domains(const Network& network);

}  // namespace opflow::typing
