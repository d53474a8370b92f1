#pragma once

#include <opflow/scheduler/executable.hpp>
#include <opflow/solver/bind.hpp>

namespace opflow {

/// All that is known at a call.
TypeContext type_context(const Discretization& dg, const Fields& arguments);

/// An operator compiled for one discretization and one type for each argument.
class Specialization : public std::enable_shared_from_this<Specialization> {
 public:
  Specialization(const NamedExprs& results, const Types& types, const Discretization& dg,
                 const Fields& arguments, const CompileOptions& options);

  /// Builds the kernels and computes what depends only on the mesh. Later calls do nothing.
  void prepare(const Discretization& dg);
  Future submit(const Discretization& dg, const Fields& arguments);
  Explanation explain() const;
  int kernel_count() const { return main_->kernel_count(); }
  /// Whether any result still depends on this input, once terms with a factor of zero are gone.
  bool reads(const std::string& input) const;

 private:
  /// On the queue's thread. Fills in the results' buffers.
  std::shared_ptr<Event> issue(const std::vector<std::optional<Field>>& arguments,
                               const std::vector<Field>& results);

  std::shared_ptr<Runtime> runtime_;
  std::vector<std::pair<std::string, Type>> input_types_;
  std::vector<std::pair<std::string, Type>> result_types_;
  std::optional<Executable> setup_;
  std::optional<Executable> main_;
  std::mutex preparing_;
  bool prepared_ = false;
  /// By variable of the main program: mesh data and hoisted values.
  std::vector<std::shared_ptr<Buffer>> constants_;
};

}  // namespace opflow
