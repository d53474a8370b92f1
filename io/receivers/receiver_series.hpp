#pragma once

#include <opflow/io/receivers/receivers.hpp>

namespace opflow {

struct CaseReceivers {
  Observer observer;
  /// Collective, and for use within on_output. Writes all that a restart from that state needs.
  std::function<void()> commit;
};

/// receivers() for a case. They continue any file, and leave it alone until their first on_output.
CaseReceivers receivers_of_case(const std::filesystem::path& file, const Expr& e, Stations stations,
                                double every);

/// Collective. Computes the values of one state, and gives what writes them as a file with a single time.
std::function<void()> receivers_of_state(const std::filesystem::path& file, const Expr& e, Stations stations,
                                         const State& state, const Fields& arguments);

/// Whether opflow has written it, and it can be opened.
bool is_receiver_file(const std::filesystem::path& path);

}  // namespace opflow
