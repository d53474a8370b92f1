#pragma once

#include <string_view>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

/// The linked library's version, such as "0.1.0".
std::string_view version();

OPFLOW_END_API
