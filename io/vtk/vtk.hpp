// Output for ParaView and VisIt.
#pragma once

#include <filesystem>
#include <optional>

#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

struct VtkOptions {
  /// What happens to the folder's earlier frames.
  enum class Earlier : std::uint8_t {
    Refuse,    ///< vtk() throws an InputError.
    Replace,   ///< It is removed at the first output.
    Continue,  ///< Its frames up to the state's time are kept. Any later ones are set aside.
  };

  /// Expressions of the fields, t and `arguments`, to write too.
  NamedExprs derived = {};
  Fields arguments = {};
  Earlier earlier = Earlier::Refuse;
  /// If it names a boundary or an interface, the frames have only its faces. `derived` may then use the
  /// normal, and a field stands for its interior value.
  std::string boundary = {};
};

/// Writes frames at the start, at multiples of `every` and at the end. The numbered .vtu files are listed in
/// solution.pvd, and a later advance() continues the series. A state of an earlier time is refused, unless
/// `earlier` is Continue. Files are written while the steps go on; `on_end` waits for them, and may be called
/// at any time. On several ranks each passes its own observer, and they write .pvtu files.
Observer vtk(const std::filesystem::path& folder, std::optional<double> every = {}, VtkOptions options = {});

/// Writes one frame. It waits for the file. A frame that repeats the last one is left out.
void write_vtk(const std::filesystem::path& folder, const State& state, VtkOptions options = {});

OPFLOW_END_API
