// What a kernel takes, gives and does to its arguments, as its callers must know it.
#pragma once

#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

/// All variables but the temporaries.
Names arguments_of(const Nest& nest);
/// Those that it writes.
Names results_of(const Nest& nest);
/// Whether the kernel may read what it is passed.
bool is_input(const Nest& nest, const Variable& variable);
/// Whether some entry of `input` is read after the same entry of `result` is written.
bool overwrites_early(const Nest& nest, const std::string& result, const std::string& input);
/// Whether it tests some subscript on this axis as it runs.
bool is_checked(const Nest& nest, const std::string& array, std::size_t axis);

/// Gives each argument the callee's name for it, and checks that none is missing.
void match_arguments(Line& call, const Nest& callee);

}  // namespace opflow::loop
