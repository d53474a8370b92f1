#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/tag_index.hpp>

namespace opflow {
namespace {

constexpr std::string_view kEnd = "ENDOFSECTION";

/// By dimension from 1: the type of the simplex, and the vertex opposite each of its faces.
constexpr std::array kSimplexTypes{1, 3, 6};
constexpr std::array<std::array<int, 4>, 3> kOppositeVertex{{{1, 0}, {2, 0, 1}, {3, 2, 0, 1}}};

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
      else if (!first.starts_with('/'))  // a comment
        in_.skip_past(kEnd);
    }
    if (!elements_ || groups_left_ > 0 || sets_left_ > 0)
      in_.refuse("the file ends early, before all the sections that it announces",
                 "it is truncated: copy or save it again");
    for (auto& [name, members] : regions_) mesh_.regions.push_back({name, std::move(members)});
    for (auto& [name, vertices] : faces_) mesh_.faces.push_back({name, std::move(vertices)});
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
    std::vector<std::uint64_t> nodes;
    for (std::size_t i = 0; i < element_count_; ++i) {
      mesh_.element_tags.push_back(tag());
      const int type = integer();
      const int count = integer();
      if (count < 2 || count > 4 || type != kSimplexTypes[count - 2])
        in_.refuse(
            fmt::format("element {} (type {}, {} nodes) is not a straight segment, triangle or tetrahedron",
                        mesh_.element_tags.back(), type, count),
            "mesh with 3-node triangles or 4-node tetrahedra");
      if (i > 0 && count != mesh_.dimension + 1)
        in_.refuse("elements of different dimensions are mixed", "export only those of the domain");
      mesh_.dimension = count - 1;
      for (int k = 0; k < count; ++k) nodes.push_back(tag());
    }
    in_.expect(kEnd);
    mesh_.elements = nodes_->find_nodes(nodes, mesh_.element_tags);
    elements_.emplace(mesh_.element_tags, "element", in_.name());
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
    std::vector<std::int32_t>& vertices = faces_[name];
    for (std::size_t left = in_.check_count(numbers[1], 3); left > 0; --left) {
      read_face(vertices);
      for (std::uint64_t i = 0; i < numbers[2]; ++i) in_.number<double>();
    }
    in_.expect(kEnd);
  }

  void read_face(std::vector<std::int32_t>& vertices) {
    const int corners = mesh_.dimension + 1;
    const std::int64_t first = element() * corners;
    integer();  // the element's type again
    const int face = integer();
    if (face < 1 || face > corners)
      in_.refuse(fmt::format("expected a face from 1 to {}, but found {}", corners, face));
    const int opposite = kOppositeVertex[mesh_.dimension - 1][face - 1];
    for (int k = 0; k < mesh_.dimension; ++k)
      vertices.push_back(mesh_.elements[first + shape_of(mesh_).face_vertex(opposite, k)]);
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
  std::map<std::string, std::vector<std::int32_t>> faces_;
};

}  // namespace

MeshDescription parse_gambit(Scanner in) { return GambitParser(std::move(in)).parse(); }

}  // namespace opflow
