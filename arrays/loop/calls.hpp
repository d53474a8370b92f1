// Calls of one kernel from another. The callee's statements join the caller's, so that every analysis sees
// through the call. Only the generated code knows whether it is inlined.
#pragma once

#include <opflow/arrays/loop/domain.hpp>
#include <opflow/arrays/loop/listing.hpp>

namespace opflow::loop {

class CallExpander {
 public:
  CallExpander(Nest& caller, const IndexDomain& domain) : caller_(caller), domain_(domain) {}

  /// `frame` has the loops, the domain and the conditions of the call.
  void expand(const Line& line, const Nest& callee, const Statement& frame);
  /// After the last statement. An array becomes `distinct` if callees promise that for all its indirect uses.
  void pass_on_promises();

 private:
  Nest& caller_;
  const IndexDomain& domain_;
  std::map<std::string, int> call_counts_;
  /// By array, the statements of the callees that declare it distinct.
  std::map<std::string, std::vector<std::size_t>> promised_;
};

}  // namespace opflow::loop
