// How large an element is to the interior penalty scheme.
#pragma once

#include <optional>

#include <opflow/solver/collocated_map.hpp>

namespace opflow {

/// The penalty goes as a face's measure over its element's. But the trace inequality, on which its stability
/// rests, feels where an element is thinnest. On a tensor element it also counts a gradient once for each
/// axis whose faces it crosses. This is the measure, made smaller by both effects. A simplex keeps its own.
class PenaltyMeasure {
 public:
  /// Both must outlive it.
  PenaltyMeasure(const Mesh& mesh, const ReferenceElement& element);

  double operator()(std::int64_t element) const;

 private:
  const Mesh& mesh_;
  const ReferenceElement& element_;
  // One of these samples the faces.
  std::optional<CollocatedMap> at_nodes_;
  std::optional<CurvedMap> on_grid_;
};

}  // namespace opflow
