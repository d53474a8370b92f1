#pragma once

#include <opflow/kernels/reduction.hpp>

namespace opflow::sweep {

/// The input that stands for an entry's position.
inline const std::string kIndex = "index";

/// A reduction or a scan before it meets any types: parsed, and checked as far as that allows.
struct Definition {
  struct Part {
    std::string name;
    Expr map;
    /// Of the inputs "a.NAME" and "b.NAME".
    Expr combine;
    std::optional<Expr> neutral;
    std::optional<DType> dtype;
  };

  Definition(const std::vector<Accumulation::Member>& members, const std::optional<ScanKind>& scan,
             Place where);

  std::vector<std::string> member_names() const;
  std::string noun() const { return is_scan ? "scan" : "reduction"; }
  /// An error at the definition's place.
  std::string complaint(std::string_view cause, std::string_view fix) const;

  Place place;
  bool is_scan;
  bool exclusive = false;
  std::vector<Part> members;
  std::optional<Expr> segment_starts;
  /// The maps' inputs but for the index, with the shapes that annotations and uses give them.
  std::map<std::string, Type> inputs;
};

}  // namespace opflow::sweep
