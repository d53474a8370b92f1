// Problems described in TOML files; docs/cases.md lists the keys.
#pragma once

#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// A case that has passed its checks. It is immutable, and copies share it: load_case() takes the changes.
class Case {
 public:
  const Mesh& mesh() const;
  int order() const;
  DType precision() const;
  const Fields& parameters() const;
  /// One for each field, in the fields' order.
  const NamedExprs& initial() const;
  const NamedExprs& monitors() const;
  const std::optional<std::filesystem::path>& output_directory() const;

  /// Without the terms that method() takes implicitly.
  Operator rates() const;
  /// If so, the three below mean nothing.
  bool is_steady() const;
  /// With its implicit terms and its after_stage.
  const Method& method() const;
  const StepSize& step_size() const;
  const Until& until() const;

  struct Impl;
  explicit Case(Impl impl);
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Reads a case and its mesh, after applying overrides of the form "KEY=VALUE" in order.
/// Throws an InputError that gives the line and the key of the first mistake.
/// Collective: rank 0 reads the files, and each rank gets its part of the mesh and of the data.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               const Communicator& communicator = {});

}  // namespace opflow
