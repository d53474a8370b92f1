// What one call passes for each of its callee's names.
#pragma once

#include <opflow/arrays/loop/listing.hpp>
#include <opflow/arrays/loop/views.hpp>

namespace opflow::loop {

struct CallBinding {
  /// Settles the callee's parameters, checks what is passed, and gives the caller the callee's requirements.
  /// `frame` has the loops, the domain and the conditions of the call.
  CallBinding(Nest& caller, const IndexDomain& domain, const Line& line, const Nest& callee,
              const Statement& frame, std::string prefix);

  // From the callee's integers to the caller's. Its loops are named alike in all calls.
  std::string index_name(const std::string& index) const;
  Expr translated(const Expr& e) const;
  Set translated(const Set& original) const;
  std::vector<Expr> extents_of(const std::string& name) const;

  /// Whether it is the same in all iterations of the caller.
  bool is_constant(const Expr& e) const;
  /// A statement that visits each entry of an argument, with the load of that entry as its target.
  Statement over(const std::string& name, const View& passed) const;
  /// Those of the caller's array that an argument reaches.
  Set entries(const std::string& name, const View& passed) const;

  Nest& caller;
  const IndexDomain& domain;
  const Line& line;
  const Nest& callee;
  const Statement& frame;
  /// Of the callee's temporaries and parameters.
  std::string prefix;
  // By the callee's names.
  std::map<std::string, Expr> parameters;
  std::map<std::string, Expr> scalars;
  std::map<std::string, View> inputs;
  std::map<std::string, View> results;

 private:
  View view(const std::string& name, const Expr& argument) const;
  void take(const std::string& name, const Expr& value);
  void solve_parameters();
  void solve(const Expr& formal, const Expr& actual);
  void check(const Variable& formal, const View& passed) const;
  void check_results() const;
  void add_requirements() const;
  void require(const Set& violation, const std::string& cause, const std::string& fix) const;
  std::string own_name(const std::string& name) const;
};

/// By array, the statements of the callees that declare it distinct.
using Promises = std::map<std::string, std::vector<std::size_t>>;

/// Appends the callee's statements to the caller's, and adds what it promises of its results.
void expand_call(const CallBinding& call, Promises& promises);

}  // namespace opflow::loop
