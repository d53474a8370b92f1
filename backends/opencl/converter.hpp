#pragma once

#include <opflow/scheduler/conversion.hpp>

namespace opflow::opencl {

/// Its kernel does not depend on the mesh.
std::unique_ptr<Converter> make_converter(Processor& processor, Conversion conversion, bool like_a_gpu);

}  // namespace opflow::opencl
