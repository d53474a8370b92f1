#include <opflow/io/case/model_section.hpp>

#include <algorithm>

namespace opflow {
namespace {

Settings settings_of(std::span<const Entry> members) {
  Settings settings;
  for (const Entry& member : members) settings.emplace(member.name, Setting{member.string, member.place()});
  return settings;
}

/// A table among them gives names such as "layer.xmin".
Settings parameters_in(const Entry& root) {
  Settings settings = settings_of(root.members_of("model"));
  for (const Entry& member : root.members_of("model")) {
    if (member.kind != Entry::Kind::Table || member.children.empty()) continue;
    settings.erase(member.name);
    for (const auto& [name, setting] : settings_of(member.table()))
      settings.emplace(member.name + "." + name, setting);
  }
  return settings;
}

}  // namespace

ModelSection::ModelSection(const Entry& root, int dimension, const std::vector<ExtraField>& extra_fields)
    : entry_(*root.find("equation")->find("model")),
      parameters_(root.find("model")),
      blueprint_(entry_.checking([&] { return Blueprint(entry_.text(), dimension, parameters_in(root)); })) {
  add_extra_fields(blueprint_, extra_fields);
}

const Entry* ModelSection::parameter(const std::string& name) const {
  if (!parameters_) return nullptr;
  if (const Entry* whole = parameters_->find(name)) return whole;
  const std::size_t dot = name.find('.');
  const Entry* table = dot == std::string::npos ? nullptr : parameters_->find(name.substr(0, dot));
  return table ? table->find(name.substr(dot + 1)) : nullptr;
}

const Recipe* ModelSection::condition(const Entry& boundary) const {
  const Entry* type = boundary.kind == Entry::Kind::Table ? boundary.find("type") : nullptr;
  const PlaceScope scope((type ? *type : boundary).place());
  if (boundary.kind == Entry::Kind::Text)
    return boundary.string == "exact" ? nullptr : &blueprint_.condition(boundary.string, {});
  if (boundary.kind != Entry::Kind::Table)
    boundary.mismatch("the name of a condition, or a table", "write it in quotes, as in \"wall\"");
  if (!type) {
    for (const Entry& state : boundary.table())
      if (!is_boundary_key(state.name) &&
          std::ranges::count(blueprint_.fields(), state.name, &std::pair<std::string, Shape>::first) == 0)
        state.fail("'" + state.name + "' is not one of the model's fields",
                   "without a type the table holds states of fields; name a condition with type = \"...\"");
    return nullptr;
  }
  if (type->string == "exact") return nullptr;
  Settings data = settings_of(boundary.table());
  std::erase_if(data,
                [](const auto& datum) { return datum.first == "type" || is_boundary_key(datum.first); });
  return &blueprint_.condition(type->text(), data);
}

bool ModelSection::is_primitive(const Entry& table) const {
  return table.checking([&] { return blueprint_.is_primitive(settings_of(table.table())); });
}

Filling ModelSection::filling(const Entry& owner, Read read, std::function<Boundaries()> boundaries) const {
  auto value = [this, &owner, read = std::move(read)](const Blank& blank) -> std::optional<Expr> {
    const Entry* given = blank.is_parameter                 ? parameter(blank.name)
                         : owner.kind == Entry::Kind::Table ? owner.find(blank.name)
                                                            : nullptr;
    return given ? std::optional(read(*given)) : std::nullopt;
  };
  return {std::move(value), std::move(boundaries), owner.place()};
}

}  // namespace opflow
