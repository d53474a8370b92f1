// A formula of position that jumps, such as where(x < 0.5, 1, 1000), is a material. A node on the jump
// belongs to several elements, and each needs the value from its own side. So whatever makes the jump is
// decided a little way into the element, while the rest of the formula stays at the node.
#pragma once

#include <opflow/core/compile/traces.hpp>

namespace opflow {

class Materials {
 public:
  Materials(Workspace& graph, Traces& traces) : graph_(graph), traces_(traces) {}

  /// For a pointwise value whose operands have passed through here. Without a jump it comes back as it is.
  Id one_sided(Id value);

  /// Data of a boundary may pick their faces by a comparison, such as y >= 1, that fails within the element.
  /// This decides comparisons a little way into the face instead.
  Id along_faces(Id value);

 private:
  /// Where a formula is evaluated.
  enum class Shift : std::uint8_t { None, IntoElement, OutOfElement, IntoFace };

  /// What a value is a pointwise function of, besides values for whole elements.
  struct Dependence {
    /// Other than through a jump.
    bool position = false;
    bool jump = false;
    /// A field, or any other value at nodes or on faces.
    bool other = false;
  };

  Dependence dependence(Id root);
  std::vector<Id> parts(Id id) const;
  Id shifted(Id root, Shift shift);
  Id shifted_position(Id coordinate, int axis, Shift shift);
  Id share_of_the_way(DType dtype);
  std::optional<Id> limit_from_inside(Id id);
  Id comparison(Id id, Shift shift);
  Id equality(Id id);

  Workspace& graph_;
  Traces& traces_;
  /// For each one-sided value, the value as it was written.
  std::unordered_map<Id, Id> written_;
  std::unordered_map<Id, Dependence> dependences_;
  std::map<Shift, Workspace::Images> shifted_;
};

}  // namespace opflow
