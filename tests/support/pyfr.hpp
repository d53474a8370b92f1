// The meshes of PyFR's test cases, which are periodic only by the names of their boundaries.
#pragma once

#include <fmt/core.h>

#include <opflow/io/mesh/read_mesh.hpp>

#include "files.hpp"

namespace opflow::test {

/// With its periodic sides joined. Nothing where the reference data are absent.
inline std::optional<Mesh> pyfr_mesh(const std::string& name) {
  const auto path = shared_path("meshes/pyfr/" + name + ".msh.xz");
  if (!path) return std::nullopt;
  std::map<std::string, int> periods{
      {"couette-flow", 1}, {"euler-vortex", 2}, {"taylor-green", 3}, {"triangular-aerofoil", 11}};
  std::vector<BoundaryPair> pairs;
  for (int i = 0; i < periods[name]; ++i) {
    const std::string stem = fmt::format("periodic{0}{1}{0}", name == "triangular-aerofoil" ? '-' : '_', i);
    pairs.emplace_back(stem + "l", stem + "r");
  }
  return read_mesh(*path, {}, pairs);
}

}  // namespace opflow::test
