// Definitions in OpenCL C of what that language lacks. The printer puts those that a kernel uses before it.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// For a function that OpenCL C lacks, defines otherwise or gets wrong: its body, with the parameters a and b
/// of type T.
std::optional<std::string> function_body(Function f, const code::Type& type);

/// The same for 1 / a in float64: for any a, or as Term::Kind::Reciprocal has it.
std::string_view reciprocal_body(bool for_any);

// `type` is a name in OpenCL C.

/// With so many of the parameters a, b and c, and `type` for T. One that is seldom called is not inlined.
std::string define_function(std::string_view name, const std::string& type, std::size_t parameters,
                            std::string_view body, bool is_seldom);
/// image_TYPE(image, i)
std::string define_image_read(const std::string& type, int entry_bytes);
/// stream_TYPE(p, v): a store that bypasses the cache.
std::string define_stream(const std::string& type, const code::Type& stored);
/// PREFETCH(p). OpenCL's own prefetch() does nothing on the common drivers.
std::string define_prefetch();
/// LANE(T, entry) reads one lane of a vector. It keeps LLVM from joining such loads into x86's gathers, which
/// take several times as long on AMD's processors, and on Intel's since the microcode against Downfall.
std::string define_lane_load();

}  // namespace opflow::opencl
