// The syntax of MSH files, as chapter 9 of Gmsh's reference manual gives it.
#include <opflow/io/mesh/gmsh.hpp>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

namespace opflow {
namespace {

/// Each of an entity's groups lists all its elements, so without a limit a small file could fill the memory.
constexpr std::size_t kMaxGroupsPerEntity = 64;

constexpr std::array<std::string_view, 4> kViewSections{"$NodeData", "$ElementData", "$ElementNodeData",
                                                        "$InterpolationScheme"};

/// Unlike reserve(), keeps the growth geometric when there are many blocks.
template <class T>
void make_room(std::vector<T>& list, std::size_t more) {
  if (list.size() + more > list.capacity()) list.reserve(std::max(list.size() + more, 2 * list.size()));
}

/// The entity of the geometry that a block of nodes or elements lies in. In a partitioned file, the block's
/// own entity is only a piece of that.
struct BlockOwner {
  int dimension = 0;
  int entity = 0;
  std::vector<int> groups = {};
};

class GmshParser {
 public:
  explicit GmshParser(Scanner in) : in_(std::move(in)) { file_.name = in_.name(); }

  GmshFile parse() && {
    while (!in_.peek().empty()) {
      const std::string_view section = in_.word();
      if (!section.starts_with('$'))
        in_.refuse(fmt::format("expected a section such as $Nodes, but found '{}'", excerpt(section)));
      const std::string end = fmt::format("$End{}", section.substr(1));
      if (std::ranges::count(kViewSections, section) > 0) file_.views.push_back({section, in_});
      const bool known = read_section(section);
      in_.use_text();
      known ? in_.expect(end) : in_.skip_past(end);
    }
    if (!has_elements_ && file_.views.empty())
      in_.refuse("the file ends early, before $Elements", "it is truncated, or holds no mesh: save it again");
    return std::move(file_);
  }

 private:
  bool read_section(std::string_view section) {
    if (section == "$NOD") refuse_version("1", /*is_old=*/true);
    if (section == "$MeshFormat")
      read_format();
    else if (section == "$PhysicalNames")
      read_names();
    else if (section == "$Entities" || section == "$PartitionedEntities")
      read_entities(section != "$Entities");
    else if (section == "$Nodes" || section == "$ParametricNodes")
      version() == 2 ? read_nodes_2(section != "$Nodes") : read_nodes_4();
    else if (section == "$Elements")
      version() == 2 ? read_elements_2() : read_elements_4();
    else if (section == "$Periodic")
      version() == 2 ? read_periodic_2() : read_periodic_4();
    else
      return false;
    has_elements_ |= section == "$Elements";
    return true;
  }

  // Parts of all versions.

  int version() const {
    if (version_ == 0) in_.refuse("$MeshFormat must come before this section");
    return version_;
  }

  [[noreturn]] void refuse_version(std::string_view version, bool is_old) const {
    in_.refuse(fmt::format("MSH version {} is not supported; 2.2 and 4.1 are", excerpt(version)),
               is_old ? "convert the file: gmsh FILE -save -format msh41 -o NEW.msh"
                      : "save it as version 4.1 in the program that wrote it");
  }

  void read_format() {
    const std::string_view word = in_.peek();
    const auto version = in_.number<double>();
    if (version != 4.1 && !(version >= 2 && version <= 2.2))
      refuse_version(word, version >= 1 && version <= 4);
    version_ = static_cast<int>(version);
    file_.repeats_elements = version_ == 2;
    file_.binary = integer() != 0;
    const int size = integer();
    wide_sizes_ = !file_.binary || (version_ == 4 && size == 8);
    if (!file_.binary) return;
    if (size != 8 && (size != 4 || version_ == 2))
      in_.refuse(fmt::format("binary numbers of {} bytes are not supported", size), "save the mesh as text");
    begin_data();
    const int one = integer();
    if (one != 1 && one != 1 << 24)
      in_.refuse("the mark of the byte order is missing",
                 "save the mesh again, and copy it as a binary file");
    file_.reversed = file_.reversed != (one != 1);
  }

  /// In a binary file, the numbers start on the next line.
  void begin_data() {
    if (!file_.binary) return;
    in_.rest_of_line();
    in_.use_binary(file_.reversed);
  }

  int integer() { return in_.number<std::int32_t>(); }
  std::uint64_t tag() { return wide_sizes_ ? in_.number<std::uint64_t>() : in_.number<std::uint32_t>(); }
  std::size_t count(int numbers_each) { return in_.check_count(tag(), numbers_each); }
  Point point() { return {in_.number<double>(), in_.number<double>(), in_.number<double>()}; }

  int dimension() {
    const int value = integer();
    if (value < 0 || value > 3)
      in_.refuse(fmt::format("expected a dimension from 0 to 3, but found {}", value));
    return value;
  }

  /// Of a group or an entity. The sign only says that an entity was listed in reverse.
  int unsigned_tag() { return std::abs(std::max(integer(), -INT32_MAX)); }

  template <class T>
  void skip(std::size_t numbers) {
    for (std::size_t i = 0; i < numbers; ++i) in_.number<T>();
  }

  void read_names() {
    for (std::size_t left = count(3); left > 0; --left) {
      auto& names = file_.group_names[dimension()];
      const int number = unsigned_tag();
      if (std::string name = in_.quoted_line(); !name.empty()) names[number] = std::move(name);
    }
  }

  const GmshType& element_type() {
    const GmshType& type = gmsh_type(integer(), in_);
    const std::vector<const GmshType*>& earlier = file_.elements[type.shape.dimension()].types;
    if (!earlier.empty() && earlier[0]->order != type.order)
      in_.refuse(fmt::format("element types {} and {} are mixed, which have the orders {} and {}",
                             earlier[0]->number, type.number, earlier[0]->order, type.order),
                 "mesh all parts with the same -order");
    return type;
  }

  /// Reads the nodes, which come last in every version.
  void add_element(const GmshType& type, std::uint64_t element, int entity, std::span<const int> groups) {
    GmshFile::Elements& elements = file_.elements[type.shape.dimension()];
    for (const int number : groups)
      if (number != 0) elements.groups[number].push_back(std::ssize(elements.tags));
    elements.types.push_back(&type);
    elements.tags.push_back(element);
    elements.entities.push_back(entity);
    for (int i = 0; i < type.nodes; ++i) elements.nodes.push_back(tag());
    elements.starts.push_back(elements.nodes.size());
  }

  /// `map_size` reads how many numbers the map has.
  void read_periodic_entity(const auto& map_size) {
    GmshFile::Periodic& periodic = file_.periodic[dimension()].emplace_back();
    periodic.entity = unsigned_tag();
    periodic.master = unsigned_tag();
    if (const std::size_t size = map_size(); size == std::tuple_size_v<GmshFile::Periodic::Map>)
      for (double& entry : periodic.map.emplace()) entry = in_.number<double>();
    else
      skip<double>(size);
    periodic.pairs.resize(count(2));
    for (auto& [node, master] : periodic.pairs) {
      node = tag();
      master = tag();
    }
  }

  // Version 2.2. Its counts of nodes and elements, and $Periodic, are text even in a binary file.

  void read_nodes_2(bool parametric) {
    const std::size_t nodes = count(4);
    begin_data();
    for (std::size_t i = 0; i < nodes; ++i) {
      file_.node_tags.push_back(tag());
      file_.points.push_back(point());
      if (!parametric) continue;
      const int parameters = dimension() % 3;  // nodes inside a volume have none
      skip<std::int32_t>(1);
      skip<double>(parameters);
    }
  }

  void read_elements_2() {
    std::size_t left = count(4);
    begin_data();
    while (left > 0) {
      // Text has a header in each element, after its tag; binary has one before a run of elements.
      const std::uint64_t text_tag = file_.binary ? 0 : tag();
      const GmshType& type = element_type();
      const std::size_t run = file_.binary ? count(2) : 1;
      const std::size_t labels = count(1);
      if (run > left) in_.refuse("there are more elements than announced");
      for (std::size_t i = 0; i < run; ++i, --left) {
        const std::uint64_t element = file_.binary ? tag() : text_tag;
        const int group = labels > 0 ? unsigned_tag() : 0, entity = labels > 1 ? unsigned_tag() : 0;
        if (labels > 2) read_partitions_2(labels - 2, type.shape.dimension());
        add_element(type, element, entity, {&group, 1});
      }
    }
  }

  /// A count, the element's own partition, and with a minus those that have it as a ghost.
  void read_partitions_2(std::size_t labels, int element_dimension) {
    const int partitions = integer();
    for (std::size_t i = 1; i < labels; ++i) {
      const int partition = unsigned_tag();
      // Other programs put labels of their own here.
      if (partitions + std::int64_t{1} != static_cast<std::int64_t>(labels)) continue;
      if (i == 1) file_.partitions[element_dimension].insert(partition);
      file_.partition_count = std::max<std::uint64_t>(file_.partition_count, partition);
    }
  }

  void read_periodic_2() {
    for (std::size_t left = count(4); left > 0; --left)
      read_periodic_entity([&] {
        if (in_.peek() != "Affine") return 0;
        in_.word();
        return 16;
      });
  }

  // Version 4.1.

  void read_entities(bool partitioned) {
    if (has_elements_) in_.refuse("entities must come before $Elements");
    begin_data();
    if (partitioned) {
      file_.partition_count = tag();
      skip<std::int32_t>(2 * count(2));  // ghost entities
    }
    const std::array counts{count(5), count(9), count(9), count(9)};
    for (int d = 0; d <= 3; ++d) {
      for (std::size_t i = 0; i < counts[d]; ++i) read_entity(d, partitioned);
      if (counts[d] > 0) file_.geometry_dimension = std::max(file_.geometry_dimension, d);
    }
  }

  void read_entity(int entity_dimension, bool partitioned) {
    const int entity = integer();
    BlockOwner& owner = owners_[entity_dimension][entity] = {entity_dimension, entity};
    if (partitioned) {
      owner.dimension = dimension();
      owner.entity = integer();
      for (std::size_t left = count(1); left > 0; --left)
        file_.partitions[entity_dimension].insert(integer());
    }
    skip<double>(entity_dimension == 0 ? 3 : 6);
    owner.groups.resize(count(1));
    if (owner.groups.size() > kMaxGroupsPerEntity)
      in_.refuse(fmt::format("an entity is in {} physical groups", owner.groups.size()),
                 fmt::format("put it in at most {}", kMaxGroupsPerEntity));
    for (int& number : owner.groups) number = unsigned_tag();
    // A cut between partitions carries the groups of what it cuts.
    if (owner.dimension != entity_dimension) owner.groups.clear();
    for (std::size_t left = entity_dimension > 0 ? count(1) : 0; left > 0; --left)
      if (const int part = unsigned_tag(); !partitioned)
        file_.entities[entity_dimension][entity].boundary.insert(part);
  }

  const BlockOwner& owner_of(int entity_dimension, int entity) {
    return owners_[entity_dimension].try_emplace(entity, BlockOwner{entity_dimension, entity}).first->second;
  }

  /// Reads a section of blocks. `read_block` returns how many entries it found.
  template <class ReadBlock>
  void read_blocks(ReadBlock read_block) {
    begin_data();
    const std::size_t blocks = count(4);
    const std::size_t announced = count(2);
    tag();  // the lowest
    tag();  // the highest
    std::size_t found = 0;
    for (std::size_t block = 0; block < blocks; ++block) found += read_block();
    if (found != announced)
      in_.refuse(fmt::format("the section announces {} entries, but has {}", announced, found));
  }

  void read_nodes_4() {
    read_blocks([&] {
      const int entity_dimension = dimension();
      const BlockOwner& owner = owner_of(entity_dimension, integer());
      const int parameters = integer() != 0 ? entity_dimension : 0;
      const std::size_t nodes = count(4);
      const std::size_t first = file_.node_tags.size();
      file_.entities[owner.dimension][owner.entity].nodes.emplace_back(first, first + nodes);
      for (std::size_t i = 0; i < nodes; ++i) file_.node_tags.push_back(tag());
      for (std::size_t i = 0; i < nodes; ++i) {
        file_.points.push_back(point());
        skip<double>(parameters);
      }
      return nodes;
    });
  }

  void read_elements_4() {
    read_blocks([&] {
      const int entity_dimension = dimension();
      const BlockOwner& owner = owner_of(entity_dimension, integer());
      const int entity = owner.dimension == entity_dimension ? owner.entity : 0;
      const GmshType& type = element_type();
      const std::size_t size = count(1 + type.nodes);
      make_room(file_.elements[type.shape.dimension()].nodes, size * type.nodes);
      for (std::size_t i = 0; i < size; ++i) add_element(type, tag(), entity, owner.groups);
      return size;
    });
  }

  void read_periodic_4() {
    begin_data();
    for (std::size_t left = count(5); left > 0; --left) read_periodic_entity([&] { return count(1); });
  }

  Scanner in_;
  GmshFile file_;
  int version_ = 0;
  bool wide_sizes_ = true;
  bool has_elements_ = false;
  /// By dimension and entity.
  std::array<std::map<int, BlockOwner>, 4> owners_;
};

}  // namespace

GmshFile parse_gmsh(Scanner in) { return GmshParser(std::move(in)).parse(); }

}  // namespace opflow
