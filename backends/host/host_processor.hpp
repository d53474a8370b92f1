#pragma once

#include <opflow/scheduler/processor.hpp>

namespace opflow::host {

/// Its work is over by the time a launch returns.
std::unique_ptr<Processor> make_processor();

/// Of a buffer that such a processor has made.
std::span<std::byte> memory_of(const Buffer& buffer);

}  // namespace opflow::host
