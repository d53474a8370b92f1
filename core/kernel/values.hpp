// Turns a kernel's pointwise values into statements. All mappings share this.
#pragma once

#include <unordered_set>

#include <opflow/core/kernel/kernel.hpp>
#include <opflow/core/kernel/log_means.hpp>

namespace opflow::code {

/// The values that are known in one scope of the generated code. An inner scope starts from a copy.
class Values {
 public:
  using Id = kernel::Id;

  /// Reads a value that is neither constant nor pointwise, or that is held.
  using Reader = std::function<Term(Id)>;
  /// Whether a value has been computed elsewhere. No such value is part of a multiply-add.
  using IsHeld = std::function<bool(Id)>;

  Values(const kernel::Kernel& kernel, Builder& code, int width);

  Values reading(Reader reader, IsHeld is_held = {}) const;

  /// Emits whatever `roots` need that is not known yet.
  void compute(const std::vector<Id>& roots);
  /// Emits only the part of that which does not vary beyond `extent`, for use ahead of a loop.
  void compute_invariant(const std::vector<Id>& roots, kernel::Extent extent);
  /// Emits only the divisions, roots and such, with what they need. It goes level by level, so that a
  /// core can work on independent chains of them side by side.
  void compute_slow(const std::vector<Id>& roots);
  /// Emits only the logarithmic means that each of several scopes needs for its roots, all in one go.
  static void compute_log_means(const std::vector<std::pair<Values*, std::vector<Id>>>& wanted);
  const Term& operator[](Id id) const { return terms_.at(id); }

  /// What `roots` read from memory whichever way their branches go, and is not known yet.
  std::vector<Id> loads(const std::vector<Id>& roots) const;
  void define(Id id, const Term& term) { terms_.emplace(id, term); }

 private:
  /// The factors and the addend of a sum that is one multiply-add.
  struct Fusable {
    Id product;
    Id addend;
  };

  bool is_read(Id id) const { return !(*graph_)[id].is_pointwise() || (is_held_ && is_held_(id)); }
  bool is_guarded(Id id) const;
  std::optional<Fusable> fusable(Id id) const;
  std::optional<Id> log_mean_in(Id id) const;
  LogMean log_mean_for(Id id) const;
  std::vector<Id> inputs(Id id) const;
  std::vector<Id> unconditional(const std::vector<Id>& roots) const;
  std::map<Id, std::vector<Id>> group_guarded(const std::vector<Id>& needed) const;
  Term emit(Id id);
  void emit_guarded(const std::vector<Id>& group);

  const kernel::Graph* graph_;
  Builder* code_;
  int width_;
  std::shared_ptr<const std::vector<int>> uses_;
  Reader reader_;
  IsHeld is_held_;
  std::unordered_map<Id, Term> terms_;
};

}  // namespace opflow::code
