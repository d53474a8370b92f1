#include <opflow/core/base/root.hpp>

#include <opflow/core/base/team.hpp>

namespace opflow {

void on_root(const Communicator& ranks, const std::function<void()>& action) {
  if (ranks.size() == 1) return action();
  std::string error;
  try {
    if (ranks.rank() == 0) action();
  } catch (...) {
    error = encode_error(std::current_exception());
  }
  error = broadcast(ranks, error);
  if (!error.empty()) throw_encoded(error);
}

}  // namespace opflow
