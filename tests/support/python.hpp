// Python with the packages of tests/requirements.txt, for checks against other people's programs.
#pragma once

#include <string>
#include <vector>

namespace opflow::test {

/// Whether scripts/test has made the environment. If not, says that the test is skipped.
bool has_python();

/// Runs `script`, a path below tests/, and returns its standard output. Throws if it fails.
std::string run_python(const std::string& script, const std::vector<std::string>& arguments = {});

}  // namespace opflow::test
