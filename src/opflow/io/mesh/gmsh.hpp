// Gmsh's MSH format, versions 2.2 and 4.1.
#pragma once

#include <map>

#include <opflow/core/mesh/description.hpp>
#include <opflow/io/mesh/gmsh_elements.hpp>

namespace opflow {

/// What a file says, in its own numbers. Arrays of four go by dimension.
struct GmshFile {
  struct Elements {
    const GmshType* type = nullptr;
    std::vector<std::uint64_t> tags;
    std::vector<std::uint64_t> nodes;
    /// By physical tag: positions in `tags`.
    std::map<int, std::vector<std::int64_t>> groups;
    /// The tags of elements that were listed again, each with the tag of its first listing.
    std::map<std::uint64_t, std::uint64_t> repeats;
  };

  /// One that is parsed only when it is asked for. It refers to the file's contents.
  struct Section {
    std::string_view name;
    Scanner start;
  };

  std::string name;
  bool binary = false;
  bool reversed = false;
  /// Version 2.2 lists an element once for each group that it is in.
  bool repeats_elements = false;
  /// The highest dimension in the geometry, if the file tells; it may have no elements.
  int geometry_dimension = 0;

  std::vector<std::uint64_t> node_tags;
  std::vector<Point> points;
  std::array<Elements, 4> elements;
  std::array<std::map<int, std::string>, 4> group_names;
  /// For each periodic entity, its nodes with their masters.
  std::array<std::vector<std::vector<std::pair<std::uint64_t, std::uint64_t>>>, 4> periodic;
  /// The sections of views and of their interpolation schemes.
  std::vector<Section> views;
};

GmshFile parse_gmsh(Scanner in);

/// The elements of the highest dimension, each once. Refuses a file that has none.
GmshFile::Elements& domain_elements(GmshFile& file);

/// The domain's elements, with the names and periodicity of those one below.
MeshDescription describe(GmshFile file);

}  // namespace opflow
