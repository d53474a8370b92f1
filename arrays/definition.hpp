#pragma once

#include <opflow/arrays/reduction.hpp>
#include <opflow/core/base/names.hpp>

namespace opflow::sweep {

/// The input that stands for an entry's position.
inline const std::string kIndex = "index";
/// The member, and the input, that says that a value is of no entries. No member of a user's has such a name,
/// and it sorts last.
inline const std::string kEmpty = "~empty";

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

  /// On several ranks, each reduces its share, and all then reduce those. A share may be empty.
  enum class Role : std::uint8_t {
    Whole,
    Share,      ///< It has kEmpty for a last result.
    AllShares,  ///< It has kEmpty for an input too.
  };

  Definition(const std::vector<Accumulation::Member>& members, const std::optional<ScanKind>& scan,
             Place where);

  std::vector<std::string> member_names() const { return names_of(members, &Part::name); }
  std::string noun() const { return is_scan ? "scan" : "reduction"; }
  /// Throws an InputError unless each input has an argument.
  void require_arguments(const std::vector<std::string>& given) const;

  Place place;
  bool is_scan;
  bool exclusive = false;
  Role role = Role::Whole;
  std::vector<Part> members;
  std::optional<Expr> segment_starts;
  /// The maps' inputs but for the index, with the shapes that annotations and uses give them.
  std::map<std::string, Type> inputs;
};

}  // namespace opflow::sweep
