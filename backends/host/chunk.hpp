// Interprets a kernel on a few elements, one value at a time.
#pragma once

#include <opflow/backends/host/factored_matrix.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow::host {

using kernel::Id;

/// An array, each segment of which is in padded order, or else a number.
struct Input {
  const void* memory;
  double number;
};

/// The order in which a kernel's values are computed, and where each lies in a chunk's working memory.
/// A value takes over the room of one that is no longer needed.
struct Plan {
  Plan(const kernel::Kernel& kernel, const ReferenceElement& element);

  std::vector<Id> order;
  /// By id.
  std::vector<std::size_t> offsets;
  /// Room for each operand of an operation, spread to the operation's extent.
  std::array<std::size_t, 3> scratch{};
  std::size_t words = 0;
  /// By their position in the graph, and the extent of their product.
  std::map<std::pair<int, kernel::Extent>, FactoredMatrix> matrices;
};

/// Values are held by point, then by lane. Lanes beyond `count` repeat the last element.
class Chunk {
 public:
  /// `memory` has plan.words words. `first` is a slot of the block.
  Chunk(const Space& space, const kernel::Kernel& kernel, const Plan& plan, Word* memory, int block,
        std::int64_t first, int count)
      : space_(space),
        kernel_(kernel),
        plan_(plan),
        memory_(memory),
        block_(block),
        first_(first),
        count_(count) {}

  void compute(std::span<const Input> inputs);
  void store(const kernel::Kernel::Output& output, void* array);
  /// Writes one word for each component, and returns the end of them.
  Word* reduce(const kernel::Kernel::Output& output, Word* partials);

 private:
  using Words = std::span<Word>;

  int point_count(kernel::Extent extent) const { return kernel::point_count(extent, element_); }
  Words at(std::size_t offset, kernel::Extent extent) const;
  Words words(Id id) const { return at(plan_.offsets[id], kernel_.graph[id].extent); }
  /// A value at every point of an extent that holds its own. It may be copied to scratch room `slot`.
  Words spread(Id id, kernel::Extent extent, std::size_t slot) const;

  /// Where each word of a part or a trace lies among the points of an array.
  const std::vector<std::int64_t>& positions(kernel::Kind kind, const ArrayType& stored,
                                             kernel::Extent extent);
  void locate(kernel::Kind kind, const ArrayType& stored, std::span<std::int64_t> found) const;

  void evaluate(const kernel::Value& value, std::span<const Input> inputs, Words out);
  void load(const kernel::Value& value, std::span<const Input> inputs, Words out);
  void pointwise(const kernel::Value& value, Words out) const;
  void product(const kernel::Value& value, Words out) const;
  void own_product(const kernel::Value& value, std::span<const Input> inputs, Words out);
  void fold_points(const kernel::Value& value, Words out) const;

  const Space& space_;
  const kernel::Kernel& kernel_;
  const Plan& plan_;
  Word* memory_;
  int block_;
  const ReferenceElement& element_ = space_.blocks[block_].element;
  std::int64_t first_;
  int count_;
  std::map<std::tuple<kernel::Kind, kernel::Extent, kernel::Groups, const void*, kernel::Extent>,
           std::vector<std::int64_t>>
      positions_;
};

}  // namespace opflow::host
