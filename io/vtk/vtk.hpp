// Output for ParaView and VisIt.
#pragma once

#include <filesystem>
#include <optional>

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

struct VtkOptions {
  /// What becomes of a series that is in the folder already.
  enum class Earlier : std::uint8_t {
    Refuse,    ///< vtk() throws an InputError.
    Replace,   ///< It is removed at the first output.
    Continue,  ///< Its entries up to the state's time are kept. If there are later ones, it is set aside too.
  };

  /// Written besides the state's fields: expressions of them, of t and of `arguments`.
  NamedExprs derived = {};
  Fields arguments = {};
  Earlier earlier = Earlier::Refuse;
};

/// Writes every field to numbered .vtu files in `folder`, and lists them in solution.pvd there: at the
/// start, at each multiple of `every`, and at the end. Given to a later advance(), it continues the series.
/// A state of an earlier time is refused, unless `earlier` is Continue.
/// A file is written while the steps go on. `on_end` waits for that, and may be called at any time.
/// On several ranks each passes one of its own, and they write .pvtu files with a piece from each.
Observer vtk(const std::filesystem::path& folder, std::optional<double> every = {}, VtkOptions options = {});

/// Writes one frame in the same way, and waits for it. Only a frame that repeats the last is left out.
void write_vtk(const std::filesystem::path& folder, const State& state, VtkOptions options = {});

}  // namespace opflow
