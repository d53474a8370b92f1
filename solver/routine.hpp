#pragma once

#include <opflow/solver/bind.hpp>

namespace opflow {

class Specialization;

/// One program of a stepper or a solver: a template, compiled for the one set of types that it will meet.
class Routine {
 public:
  /// See CompileOptions::seldom.
  enum class Runs : bool { Often, Seldom };

  /// For an input that comes with each call, `arguments` has any number, or a placeholder().
  Routine(NamedExprs results, const Discretization& dg, Fields arguments, Runs runs = Runs::Often);

  /// Builds the kernels now, and not at the first call.
  void build() const;
  /// Returns at once.
  Future operator()(Fields given) const;

  int kernel_count() const;
  bool reads(const std::string& input) const;
  Explanation explain() const;

 private:
  Discretization dg_;
  Fields arguments_;
  std::shared_ptr<Specialization> program_;
};

/// Has a complete type, and holds no memory.
Field placeholder(const Discretization& dg, const Type& type);

/// `more`, and those of `fields` that it has no name for.
Fields merged(const Fields& fields, Fields more);

/// Replaces some of `arguments`, and tells whether routines that were made for the old values take the new
/// ones. Throws an InputError, which starts with `place` and changes nothing, for a name that is not there.
bool replace_arguments(Fields& arguments, const Fields& changed, std::string_view place);

/// The name of input `i` in a series. The brackets keep it apart from users' names.
std::string numbered(const std::string& name, std::size_t i);

}  // namespace opflow
