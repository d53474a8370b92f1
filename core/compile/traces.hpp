// Takes traces by pushing them down to what is in memory: exterior(f(q)) becomes f(exterior(q)), so a
// neighbour reads q and recomputes f, and a boundary state is simply another value for q.
#pragma once

#include <set>

#include <opflow/core/compile/tensor.hpp>

namespace opflow {

/// One Boundaries expression, lowered.
struct Conditions {
  std::vector<std::string> names;
  /// By condition, then by field.
  std::vector<std::map<std::string, Tensor>> states;
};

class Traces {
 public:
  explicit Traces(Workspace& graph) : graph_(graph) {}

  /// Lets the entries take the boundary states given for `name`.
  void declare_field(const std::string& name, const Tensor& field);
  /// Keeps a value on this side inside exterior(), as the coordinates must across a periodic seam.
  void declare_position(Id coordinate, int axis) { positions_.emplace(coordinate, axis); }
  /// Within such a value the coordinates are the neighbour's too.
  void declare_material(Id value) { materials_.insert(value); }
  /// A position that depends on the element, so that the neighbour's has to be read.
  void declare_own_position(Id value) { own_positions_.insert(value); }
  /// Lets exterior() look into a kept face value, which `part` holds only as this side sees it.
  void declare_kept_on_faces(Id part, Id value) { kept_on_faces_[part] = value; }

  Id interior(Id value) { return push(value, nullptr); }
  /// `conditions` must outlive this object.
  Id exterior(Id value, const Conditions& conditions) { return push(value, &conditions); }

  /// A stand-in for an element's value, or a number, that an enclosing exterior() leaves as it is.
  Id own(Id value);
  /// A stand-in that quadrature grids interpolate from the nodes, as they do its traces.
  Id interpolant(Id value);
  /// A stand-in that differs from every other value, and does not fold.
  Id fresh_stand_in(Id value);
  /// `roots` with the values back in place of their stand-ins.
  std::vector<Id> finish(const std::vector<Id>& roots);

  /// Nothing unless `id` is a coordinate.
  std::optional<int> axis_of(Id id) const;
  /// The value that `id` reads back from a keep(). A field is never seen through, since it has boundary
  /// states.
  std::optional<Id> kept_value(Id id) const {
    return fields_.contains(id) ? std::nullopt : entry_of(id, Source::Kept);
  }
  std::optional<Id> stood_for(Id id) const { return entry_of(id, Source::Number); }
  std::optional<Id> kept_on_faces(Id part) const;

 private:
  /// What pointwise code reads, down to the arrays.
  struct Reads {
    bool field = false;
    bool this_side = false;
    bool matrix = false;
  };

  std::optional<Id> entry_of(Id part, Source source) const;
  /// Null conditions mean the interior.
  Id push(Id root, const Conditions* conditions, bool in_material = false);
  Id read_trace(Id id, const Conditions* conditions, bool in_material);
  Id with_states(Id id, Id trace, const Conditions& conditions);
  bool is_read_whole(Id id);
  Reads reads(Id root);

  Workspace& graph_;
  std::map<Id, std::pair<std::string, int>> fields_;
  std::map<Id, int> positions_;
  std::set<Id> materials_;
  std::set<Id> own_positions_;
  std::map<Id, Id> kept_on_faces_;
  std::map<Id, Id> stand_ins_;

  std::unordered_map<Id, Reads> reads_;
  std::map<std::pair<const Conditions*, bool>, Workspace::Images> pushed_;
};

}  // namespace opflow
