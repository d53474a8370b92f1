// Python pickles of plain values, which is how logpyle stores constants.
// Reading only compares them with known patterns: nothing in a pickle is ever carried out.
#pragma once

#include <opflow/io/log/run_log.hpp>

namespace opflow {

/// These give the bytes of a pickle in protocol 2.
std::string pickle(const LogValue& value);
std::string pickle_function(std::string_view module, std::string_view name);

/// The plain value or real NumPy scalar in a pickle of any protocol. Nothing for any other bytes.
std::optional<LogValue> unpickle(std::string_view bytes);
/// "module.name" for a pickle of a function, and empty for any other bytes.
std::string pickled_function(std::string_view bytes);

}  // namespace opflow
