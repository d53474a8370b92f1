// Problems described in TOML files; docs/cases.md lists the keys.
#pragma once

#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

/// A case that has passed its checks. It is immutable; to change it, give overrides to load_case().
class Case {
 public:
  const Mesh& mesh() const;
  int order() const;
  DType precision() const;
  const Fields& parameters() const;
  const NamedExprs& initial() const;
  const NamedExprs& monitors() const;
  const std::optional<std::filesystem::path>& output_directory() const;
  /// Reads an expression that may use all of the case's names. Collective.
  Expr parse(const std::string& text) const;

  /// Leaves out the terms that method() takes implicitly.
  Operator rates() const;
  /// Whether it solves for a steady state or for eigenvalues. If so, the next three have no meaning.
  bool is_steady() const;
  /// Includes the implicit terms. It also has the case's after_stage.
  const Method& method() const;
  const StepSize& step_size() const;
  const Until& until() const;

  struct OPFLOW_INTERNAL Impl;
  OPFLOW_INTERNAL explicit Case(Impl impl);
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Overrides are "KEY=VALUE", as for --set. Throws an InputError that gives the line and the key of the first
/// mistake. Rank 0 reads the files, and each rank gets its part of the mesh and the data. Collective.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               const Communicator& communicator = {});

OPFLOW_END_API
