#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/tag_index.hpp>

namespace opflow {
namespace {

constexpr std::string_view kEnd = "ENDOFSECTION";

/// A straight element, in the numbers of Gambit's nodes.
struct GambitType {
  int number;
  int dimension;
  /// In our order. Gambit goes through a brick, and through a pyramid's base, row by row.
  std::vector<int> vertices;
  std::vector<std::vector<int>> faces;
};

/// Null for a curved element, which has more nodes, and for an unknown one.
const GambitType* gambit_type(int number, int nodes) {
  static const std::vector<GambitType> all{
      {1, 1, {0, 1}, {{0}, {1}}},
      {2, 2, {0, 1, 2, 3}, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
      {3, 2, {0, 1, 2}, {{0, 1}, {1, 2}, {2, 0}}},
      {4,
       3,
       {0, 1, 3, 2, 4, 5, 7, 6},
       {{0, 1, 5, 4}, {1, 3, 7, 5}, {3, 2, 6, 7}, {2, 0, 4, 6}, {1, 0, 2, 3}, {4, 5, 7, 6}}},
      {5, 3, {0, 1, 2, 3, 4, 5}, {{0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}, {0, 2, 1}, {3, 4, 5}}},
      {6, 3, {0, 1, 2, 3}, {{1, 0, 2}, {0, 1, 3}, {1, 2, 3}, {2, 0, 3}}},
      {7, 3, {0, 1, 3, 2, 4}, {{0, 2, 3, 1}, {0, 1, 4}, {1, 3, 4}, {3, 2, 4}, {2, 0, 4}}}};
  const auto found = std::ranges::find(all, number, &GambitType::number);
  return found != all.end() && std::ssize(found->vertices) == nodes ? &*found : nullptr;
}

/// The head of a set of boundary conditions.
struct SetHeader {
  std::string_view name;
  std::vector<std::uint64_t> numbers;
};

/// A name may hold spaces and numbers. It ends at column 32 where the file keeps to the format's
/// columns, and otherwise where only numbers follow.
SetHeader split_header(std::string_view line) {
  constexpr std::size_t kNameWidth = 32;
  SetHeader header;
  for (line = line.substr(0, line.find_last_not_of(" \t") + 1);
       line.size() != kNameWidth || header.numbers.size() < 3;) {
    const std::size_t gap = line.find_last_of(" \t");
    if (gap == std::string_view::npos || trimmed(line.substr(0, gap)).empty()) break;
    std::uint64_t number = 0;
    const char* const last = line.data() + line.size();
    if (std::from_chars(&line[gap] + 1, last, number).ptr != last) break;
    header.numbers.push_back(number);
    line = line.substr(0, line.find_last_not_of(" \t", gap) + 1);
  }
  std::ranges::reverse(header.numbers);
  header.name = trimmed(line);
  return header;
}

class GambitParser {
 public:
  explicit GambitParser(Scanner in) : in_(std::move(in)) { mesh_.source = in_.name(); }

  MeshDescription parse() && {
    read_control();
    while (!in_.peek().empty()) {
      const std::string_view first = in_.word();
      const std::string_view rest = trimmed(in_.rest_of_line());
      if (first == "NODAL")
        read_nodes();
      else if (first == "ELEMENTS/CELLS")
        read_elements();
      else if (first == "ELEMENT" && rest.starts_with("GROUP"))
        read_group();
      else if (first == "BOUNDARY")
        read_boundary();
      else if (!first.starts_with('/') && first != kEnd)  // A comment, or an end that Gmsh writes twice.
        in_.skip_past(kEnd);
    }
    if (!elements_ || groups_left_ > 0 || sets_left_ > 0)
      in_.refuse("the file ends early, before all the sections that it announces",
                 "it is truncated: copy or save it again");
    for (auto& [name, members] : regions_) mesh_.regions.push_back({name, std::move(members)});
    for (auto& [name, faces] : faces_) mesh_.faces.push_back(std::move(faces));
    return std::move(mesh_);
  }

 private:
  int integer() { return in_.number<std::int32_t>(); }
  std::uint64_t tag() { return in_.number<std::uint64_t>(); }

  void read_control() {
    in_.skip_past("NDFVL");
    node_count_ = in_.check_count(tag(), 2);
    element_count_ = in_.check_count(tag(), 5);
    groups_left_ = std::max(integer(), 0);
    sets_left_ = std::max(integer(), 0);
    coordinates_ = integer();
    if (coordinates_ < 1 || coordinates_ > 3)
      in_.refuse(fmt::format("nodes cannot have {} coordinates", coordinates_));
    in_.skip_past(kEnd);
  }

  void read_nodes() {
    if (nodes_) in_.refuse("there is a second section of nodes");
    std::vector<std::uint64_t> tags;
    for (std::size_t i = 0; i < node_count_; ++i) {
      tags.push_back(tag());
      Point& vertex = mesh_.vertices.emplace_back();
      for (int axis = 0; axis < coordinates_; ++axis) vertex[axis] = in_.number<double>();
    }
    in_.expect(kEnd);
    nodes_.emplace(tags, "node", in_.name());
  }

  void read_elements() {
    if (!nodes_ || elements_) in_.refuse("expected one section of elements, after the nodes");
    for (std::size_t i = 0; i < element_count_; ++i) read_element();
    in_.expect(kEnd);
    elements_.emplace(mesh_.element_tags, "element", in_.name());
  }

  void read_element() {
    const std::uint64_t element = mesh_.element_tags.emplace_back(tag());
    const int number = integer();
    const int count = mesh_.vertex_counts.emplace_back(integer());
    const GambitType* const type = gambit_type(number, count);
    if (!type)
      in_.refuse(
          fmt::format("element {} (type {}, {} nodes) is none of Gambit's straight elements", element, number,
                      count),
          "export elements that have nodes only at their corners, or save a curved mesh in Gmsh's format");
    if (!cells_.empty() && type->dimension != mesh_.dimension)
      in_.refuse("elements of different dimensions are mixed", "export only those of the domain");
    mesh_.dimension = type->dimension;
    const std::size_t first = cell_nodes_.size();
    cells_.emplace_back(type, first);
    for (int k = 0; k < count; ++k) cell_nodes_.push_back(nodes_->find_node(tag(), element));
    for (const int node : type->vertices) mesh_.elements.push_back(cell_nodes_[first + node]);
  }

  std::int64_t element() {
    const std::uint64_t number = tag();
    const auto found = elements_ ? elements_->find(number) : std::nullopt;
    if (!found) in_.refuse(fmt::format("element {} has not been defined", number));
    return *found;
  }

  void read_group() {
    in_.skip_past("GROUP:");
    const int number = integer();
    in_.skip_past("ELEMENTS:");
    const std::size_t count = in_.check_count(tag(), 1);
    in_.skip_past("NFLAGS:");
    const std::size_t flags = in_.check_count(tag(), 1);
    in_.rest_of_line();
    const std::string name = as_utf8(trimmed(in_.rest_of_line()));
    for (std::size_t i = 0; i < flags; ++i) integer();
    if (flags == 0 && in_.peek() == "0") in_.word();  // some programs write a flag that they do not count
    auto& members = regions_[name.empty() ? fmt::format("#{}", number) : name];
    for (std::size_t i = 0; i < count; ++i) members.push_back(element());
    in_.expect(kEnd);
    --groups_left_;
  }

  void read_boundary() {
    const auto [label, numbers] = split_header(in_.rest_of_line());
    if (numbers.size() < 3)
      in_.refuse("expected a boundary's name, its kind, and its counts of entries and values");
    const std::string name = as_utf8(label);
    --sets_left_;
    if (numbers[0] == 0) {
      log_warning(mesh_.source, fmt::format("'{}' lists nodes, and is left out", name),
                  "export boundaries as element sides");
      in_.skip_past(kEnd);
      return;
    }
    NamedFaces& faces = faces_.try_emplace(name, NamedFaces{name, {}}).first->second;
    for (std::size_t left = in_.check_count(numbers[1], 3); left > 0; --left) {
      read_face(faces);
      for (std::uint64_t i = 0; i < numbers[2]; ++i) in_.number<double>();
    }
    in_.expect(kEnd);
  }

  void read_face(NamedFaces& faces) {
    const auto& [type, first] = cells_[element()];
    integer();  // the element's type again
    const int face = integer();
    if (face < 1 || face > std::ssize(type->faces))
      in_.refuse(fmt::format("expected a face from 1 to {}, but found {}", type->faces.size(), face));
    const std::vector<int>& nodes = type->faces[face - 1];
    faces.vertex_counts.push_back(static_cast<int>(nodes.size()));
    for (const int node : nodes) faces.vertices.push_back(cell_nodes_[first + node]);
  }

  Scanner in_;
  MeshDescription mesh_;
  std::size_t node_count_ = 0;
  std::size_t element_count_ = 0;
  int coordinates_ = 0;
  int groups_left_ = 0;
  int sets_left_ = 0;
  std::optional<TagIndex> nodes_;
  std::optional<TagIndex> elements_;
  std::map<std::string, std::vector<std::int64_t>> regions_;
  std::map<std::string, NamedFaces> faces_;
  /// For each element, its type and where its nodes start, which are in the file's order.
  std::vector<std::pair<const GambitType*, std::size_t>> cells_;
  std::vector<std::int32_t> cell_nodes_;
};

}  // namespace

MeshDescription parse_gambit(Scanner in) { return GambitParser(std::move(in)).parse(); }

}  // namespace opflow
