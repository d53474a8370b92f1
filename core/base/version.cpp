#include <opflow/core/base/version.hpp>

namespace opflow {

std::string_view version() { return OPFLOW_VERSION; }

}  // namespace opflow
