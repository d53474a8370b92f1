// Gmsh's MSH format, versions 2.2 and 4.1.
#pragma once

#include <map>
#include <optional>
#include <set>

#include <opflow/core/mesh/description.hpp>
#include <opflow/io/mesh/gmsh_elements.hpp>
#include <opflow/io/mesh/tag_index.hpp>

namespace opflow {

/// What a file says, in its own numbers. Arrays of four go by dimension.
struct GmshFile {
  struct Elements {
    std::vector<const GmshType*> types;
    std::vector<std::uint64_t> tags;
    /// Those of element e run from starts[e] to starts[e + 1].
    std::vector<std::uint64_t> nodes;
    std::vector<std::size_t> starts{0};
    std::vector<int> entities;
    /// By physical tag: positions in `tags`.
    std::map<int, std::vector<std::int64_t>> groups;
    /// The tags of elements that were listed again, each with the tag of its first listing.
    std::map<std::uint64_t, std::uint64_t> repeats;

    /// Only if there are any.
    int dimension() const { return types[0]->shape.dimension(); }
    std::span<const std::uint64_t> nodes_of(std::size_t element) const {
      return std::span(nodes).subspan(starts[element], types[element]->nodes);
    }
  };

  /// A point, curve, surface or volume of the geometry. Only version 4.1 has them.
  struct Entity {
    /// Ranges in `node_tags`, of the nodes inside it.
    std::vector<std::pair<std::size_t, std::size_t>> nodes;
    /// Entities of one dimension less.
    std::set<int> boundary;
  };

  struct Periodic {
    /// 4 × 4, row by row.
    using Map = std::array<double, 16>;

    int entity = 0;
    int master = 0;
    /// From the master to the entity.
    std::optional<Map> map;
    /// Nodes with their masters: all, some or none.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> pairs;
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
  std::array<std::map<int, Entity>, 4> entities;
  std::array<std::vector<Periodic>, 4> periodic;
  /// The partitions that have elements here, and how many the mesh has at least.
  std::array<std::set<int>, 4> partitions;
  std::uint64_t partition_count = 0;
  /// The sections of views and of their interpolation schemes.
  std::vector<Section> views;
};

/// One time step of a view, in the file's own numbers.
struct GmshView {
  enum class Kind : std::uint8_t { Nodes, Elements, ElementNodes };

  /// The values of one node or element: [first, first + nodes * components).
  struct Record {
    std::uint64_t tag;
    std::size_t first;
    int nodes;
  };

  /// Basis function i is the sum over j of coefficients(i, j) times the reference coordinates, each to
  /// its power in row j of `exponents`.
  struct Basis {
    Matrix coefficients;
    Matrix exponents;
  };

  Kind kind = Kind::Nodes;
  int components = 0;
  std::vector<Record> records;
  std::vector<double> values;
  /// Those of the interpolation scheme, if the view names one.
  std::map<ElementShape, Basis> bases;
};

GmshFile parse_gmsh(Scanner in);
GmshView find_view(const GmshFile& file, const std::string& name, std::optional<int> step);

/// The elements of the highest dimension, each once. Refuses a file that has none.
GmshFile::Elements& domain_elements(GmshFile& file);

/// The positions of all the elements' nodes, with the same starts.
std::vector<std::int32_t> find_nodes(const GmshFile::Elements& elements, const TagIndex& index);

/// Pairs the vertices of the file's periodic sides: as it lists them, and by their map where it does not, as
/// for a transfinite surface. `mesh` has its elements and named faces already.
void add_periodic_sides(const GmshFile& file, const TagIndex& index, MeshDescription& mesh);

/// The domain's elements, with the names and periodicity of those one below.
MeshDescription describe(GmshFile file);

}  // namespace opflow
