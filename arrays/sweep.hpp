// The launches of a reduction or a scan. Each group folds a tile into a partial result, and those are the
// next level's entries until one tile holds them all. A scan then comes down again, with a carry for each
// tile. No group waits for another, so the order of operations depends on the length alone.
#pragma once

#include <opflow/arrays/accumulator.hpp>
#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/tile.hpp>
#include <opflow/core/kernel/counts.hpp>

namespace opflow::sweep {

/// All that tells apart the kernels of one definition on one device.
struct Signature {
  std::map<std::string, AccessPattern> sources;
  /// By member. A reduction's are dense.
  std::vector<AccessPattern> targets;
  DType precision = DType::Float64;
  /// Whether positions advance by another step than 1.
  bool is_stepped = false;
  /// The list that positions are looked up in.
  std::optional<AccessPattern> subset;
  bool in_place = false;
  std::string mapping;

  TypesByName source_types() const;
  auto operator<=>(const Signature&) const = default;
};

/// One thread at a time.
class Sweep {
 public:
  Sweep(Processor& processor, const Definition& definition, Signature signature);

  /// All that sequences of up to `count` entries need.
  std::vector<code::Procedure> procedures(std::int64_t count) const;
  /// Builds those that are not among the `loaded`, and all again if their groups turn out too large.
  void build(std::int64_t count, std::vector<std::unique_ptr<Loaded>> loaded = {});
  /// `sources` has the subset's arguments, if any, and then the sources' by name.
  void launch(const Progression& positions, const Arguments& sources, const Arguments& targets);

  /// As functions of "entries": one map and one combine each, and the loads and stores of the entries
  /// themselves.
  Counts counts() const;
  const Tiling& tiling() const { return tiling_; }

 private:
  enum class Pass : std::uint8_t { FoldEntries, FoldPartials, ScanEntries, ScanPartials };

  /// The partial results of one level, by member.
  struct Level {
    std::int64_t capacity = 0;
    std::vector<std::unique_ptr<Buffer>> buffers;
  };

  /// Of no entries there is one, in which a reduction finds its neutral element.
  std::int64_t tiles(std::int64_t count) const { return (count - 1) / tiling_.size() + 1; }
  std::vector<Pass> passes(std::int64_t count) const;
  code::Procedure procedure(Pass pass) const;
  Tile::Read read_entries(code::Builder& code) const;
  Arguments partials(std::size_t level, std::int64_t count);
  void run(Pass pass, std::int64_t count, std::initializer_list<Arguments> arguments);
  void reduce(std::size_t level, std::int64_t count, const Arguments& sources, const Arguments& targets);
  void scan(std::size_t level, std::int64_t count, const Arguments& sources, const Arguments& targets);

  Processor& processor_;
  bool is_scan_;
  Signature signature_;
  Accumulator accumulator_;
  Tiling tiling_;
  std::map<Pass, std::unique_ptr<Loaded>> kernels_;
  std::vector<Level> levels_;
};

}  // namespace opflow::sweep
