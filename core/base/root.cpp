#include <opflow/core/base/root.hpp>

#include <opflow/core/base/peers.hpp>

namespace opflow {

void on_root(const Communicator& ranks, const std::function<void()>& action) {
  if (ranks.size() == 1) return action();
  const std::string error = broadcast(ranks, ranks.rank() == 0 ? error_of(action) : std::string());
  if (!error.empty()) throw_encoded(error);
}

}  // namespace opflow
