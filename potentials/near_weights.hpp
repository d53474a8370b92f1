// Quadrature by expansion. For each pair of a target and a near panel, it finds the weights by which the
// panel's strengths turn the sum of its point sources into its true potential.
#pragma once

#include <opflow/potentials/emission.hpp>

namespace opflow::potentials {

/// The weights for several kinds of one kernel and side: by pair, then node, then kind.
class NearWeights {
 public:
  NearWeights(std::vector<PotentialKind> kinds, bool has_wave_number, Side side, const Neighbours& neighbours,
              const CallSite& site);

  Type type(const PotentialKind& kind) const;
  /// The weight of a kind at one node of one pair, in a procedure that has the buffer as `array`.
  Reals at(const Term& array, const Term& pair, const Term& node, const PotentialKind& kind) const;

  code::Procedure procedure() const;
  void set_up(std::unique_ptr<Loaded> loaded, const Buffer& pair_targets, const Buffer& pair_panels);
  /// Computes them the first time, and when the wave number has changed. `fixed` are a batch's first
  /// arguments.
  const Buffer& for_wave_number(double k, std::span<const Buffer* const> fixed);

 private:
  class Writer;

  /// How many reals a node has.
  int size() const;

  std::vector<PotentialKind> forms_;
  bool has_wave_number_;
  Side side_;
  const Neighbours& neighbours_;
  Processor& processor_;
  std::vector<PlainArray> fixed_;

  std::unique_ptr<Loaded> loaded_;
  std::vector<std::unique_ptr<Buffer>> tables_;
  /// The arguments between the fixed ones and the wave number.
  std::vector<const Buffer*> buffers_;
  std::unique_ptr<Buffer> weights_;
  std::optional<double> computed_for_;
};

}  // namespace opflow::potentials
