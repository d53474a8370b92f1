// From a typed expression graph to instructions.
#pragma once

#include <set>

#include <opflow/core/compile/program.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow {

/// What a program is compiled for.
struct Target {
  /// The elements of one shape.
  struct Block {
    const ReferenceElement* element;
    /// Whether any rank has a curved one.
    bool curved = false;
  };

  std::vector<Block> blocks;
  DType precision;
  int geometric_order = 1;
  /// Gives nothing for a point outside the mesh.
  std::function<std::optional<kernel::Interpolant>(const std::vector<double>& point)> locate;
  /// How many have a part of the mesh.
  int ranks = 1;
  /// The names that have faces between two elements.
  std::set<std::string> interfaces = {};
  /// Set for a mesh in float32: the point that its stored positions are measured from.
  std::optional<std::array<double, 3>> origin = {};
  /// The inverse mass matrix times the weights of a point that locate() has found.
  std::function<kernel::Interpolant(const kernel::Interpolant&)> delta_at = {};
};

struct CompileOptions {
  /// Whether matrix products may share a kernel with the pointwise code around them.
  bool fuse = true;
  /// Not worth its memory for a program that runs once.
  bool hoist = true;
  /// Whether products may be added to save arithmetic. On a GPU each one holds scarce registers.
  bool spare_accumulators = true;
  /// Whether it may run so seldom that kernels would not pay. On a small mesh the host then interprets its
  /// first runs, whose last bits can differ from those of later ones.
  bool seldom = false;
  /// If set, each result is a value on the volume, which is wanted only at these points. The program gives it
  /// as one vector, by point and then by entry.
  std::shared_ptr<const std::vector<kernel::Interpolant>> sampled_at = {};
};

struct Compiled {
  /// Runs once. Its results are the other program's hoisted variables, which have the same names.
  Program setup;
  /// Has a result for each expression, in their order.
  Program program;
};

/// `types` must be complete. `numbers` names the inputs that are passed by value.
Compiled compile(const NamedExprs& results, const Types& types, const std::set<std::string>& numbers,
                 const Target& target, const CompileOptions& options);

/// The type in which a value is held in memory: there a literal has to settle on a dtype.
Type stored_type(const Inferred& inferred, DType precision);

}  // namespace opflow
