#pragma once

#include <opflow/potentials/near_weights.hpp>

namespace opflow::potentials {

/// The part of a batch that corrects its sums for the near panels: a sparse matrix for each kernel and side.
class NearField {
 public:
  /// By position among the arguments.
  using WaveNumbers = std::map<int, double>;

  NearField(std::span<const Potential> potentials, const Neighbours& neighbours, const CallSite& site);

  /// These three are as in a PreparedCall. There are none if no target is near a curve.
  std::vector<code::Procedure> procedures() const;
  std::ptrdiff_t procedure_count() const { return tables_.empty() ? 0 : std::ssize(tables_) + 1; }
  void set_up(std::span<std::unique_ptr<Loaded>> loaded);

  /// Adds to the results.
  void correct(std::span<const Buffer* const> arguments, std::span<Buffer* const> results,
               const WaveNumbers& wave_numbers);

 private:
  /// A wave number's position, and a side.
  using Key = std::pair<std::optional<int>, Side>;

  code::Procedure correction() const;

  std::span<const Potential> potentials_;
  const Neighbours& neighbours_;
  CallSite site_;
  int team_;
  std::map<Key, NearWeights> tables_;

  std::unique_ptr<Loaded> correction_;
  std::unique_ptr<Buffer> first_pairs_;
  std::unique_ptr<Buffer> pair_targets_;
  std::unique_ptr<Buffer> pair_panels_;
};

}  // namespace opflow::potentials
