// Time series of an expression at many points, in an HDF5 file. docs/sources.md has the format.
#pragma once

#include <filesystem>

#include <opflow/solver/sample.hpp>
#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

struct ReceiverOptions {
  /// What happens to a file that is there at the start.
  enum class Earlier : std::uint8_t {
    Refuse,    ///< The run starts with an InputError.
    Replace,   ///< It is replaced.
    Continue,  ///< Its rows up to the state's time are kept. One of other receivers is set aside.
  };

  Earlier earlier = Earlier::Refuse;
};

/// Records `e`, which may use the fields, t and the stepper's arguments, at the multiples of `every`. It
/// interpolates between steps, and so changes none. The file is whole at any moment, and a later advance()
/// continues it. On several ranks each passes its own observer, and rank 0 writes.
Observer receivers(const std::filesystem::path& file, const Expr& e, Stations stations, double every,
                   ReceiverOptions options = {});

OPFLOW_END_API
