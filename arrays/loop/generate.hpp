// From a schedule to procedures.
#pragma once

#include <opflow/arrays/loop/schedule.hpp>
#include <opflow/arrays/loop/storage.hpp>
#include <opflow/core/base/error.hpp>

namespace opflow::loop {

/// Something that a procedure is given.
struct Slot {
  enum class Kind : std::uint8_t {
    Integer,
    Memory,
    Number,  ///< The real or the imaginary `part` of one.
    Offset,
    Stride,  ///< Along the axis `part`.
    Fault,   ///< An int32, to which an access out of bounds writes its number, from 1.
  };

  Kind kind;
  std::string name = {};
  int part = 0;
  auto operator<=>(const Slot&) const = default;
};

struct Generated {
  Generated(const Schedule& schedule, const Signature& signature);

  VariableTypes types;
  std::map<std::string, Storage> storage;
  /// For each launch.
  std::vector<code::Procedure> procedures;
  std::vector<std::vector<Slot>> slots;
  /// The error of each access that is checked as it runs.
  std::vector<InputError> faults;
};

}  // namespace opflow::loop
