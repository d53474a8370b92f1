// A case of four steps, and a folder for its output.
#pragma once

#include <opflow/core/base/files.hpp>

#include "cases.hpp"

namespace opflow::test {

/// u = 3 x - c t, which every method and order holds exactly.
inline const std::string kRamp = R"toml(
mesh = { box = { cells = [2] }, order = 1 }
parameters = { c = 1, slope = 3 }
let.start = "slope * x"
equation = { fields = ["u"], rhs.u = "-c", wave_speed = 1 }
initial.u = "start"
time = { dt = 0.25, end = 1 }
monitor.total = "integral(u)"
output = { every = 0.5, checkpoint_every = 0.5 }
)toml";

struct RampFolder : ScratchFolder {
  std::filesystem::path operator/(const std::string& name) const { return path() / name; }

  RunReport run(Overrides keys = {}, const RunOptions& options = {}, const std::string& text = kRamp) const {
    keys.insert(keys.begin(), "output.directory=" + path().string());
    return on_host(text, keys).run(options);
  }

  std::ptrdiff_t frames() const { return std::ranges::count(read_file(path() / "solution.pvd"), '\n') - 5; }

  /// Of every file below it. A folder's are empty.
  std::map<std::filesystem::path, std::string> contents() const {
    std::map<std::filesystem::path, std::string> all;
    for (const std::filesystem::path& file : std::filesystem::recursive_directory_iterator(path()))
      all[file] = is_directory(file) ? "" : read_file(file);
    return all;
  }
};

}  // namespace opflow::test
