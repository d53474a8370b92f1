#include <opflow/io/case/data_section.hpp>

#include <fmt/core.h>

#include <opflow/core/base/mapped.hpp>

namespace opflow {
namespace {

DataSource::Sampling read_sampling(const Entry& entry) {
  if (entry.string == "automatic") return DataSource::Sampling::Automatic;
  if (entry.string == "linear") return DataSource::Sampling::Linear;
  if (entry.string == "nearest") return DataSource::Sampling::Nearest;
  if (entry.string != "mean") entry.mismatch(R"("automatic", "linear", "nearest" or "mean")");
  return DataSource::Sampling::Mean;
}

void read_grid_keys(const Entry& entry, DataSource& source) {
  const auto corner = [](const Entry& given) {
    return given.kind == Entry::Kind::Array ? mapped(given.array(), [](const Entry& e) { return e.number(); })
                                            : std::vector{given.number()};
  };
  if (const Entry* lower = entry.find("lower")) source.lower = corner(*lower);
  if (const Entry* upper = entry.find("upper")) source.upper = corner(*upper);
  if (const Entry* axes = entry.find("axes"))
    for (const Entry& axis : axes->array()) source.axes.push_back(axis.text());
  if (const Entry* sampling = entry.find("sampling")) source.sampling = read_sampling(*sampling);
}

DataSource read_source(const Entry& entry, const Entry& mesh, const std::filesystem::path& folder) {
  const std::string example = fmt::format(R"(write {} = {{ file = "FILE", name = "NAME" }})", entry.key);
  if (entry.kind != Entry::Kind::Table) entry.mismatch("a table", example);
  entry.allow({"file", "name", "step", "lower", "upper", "axes", "sampling"});
  DataSource source{.file = entry.require("file", example).path(folder), .name = entry.name};
  if (const Entry* name = entry.find("name")) source.name = name->text();
  if (const Entry* step = entry.find("step")) source.step = step->count(0);
  if (const Entry* file = mesh.find("file")) source.mesh_file = file->path(folder);
  read_grid_keys(entry, source);
  return source;
}

}  // namespace

std::map<std::string, FileData> read_data(const Entry& root, const std::filesystem::path& folder,
                                          const Mesh& mesh, Definitions& definitions) {
  std::map<std::string, FileData> all;
  for (const Entry& entry : root.members_of("data")) {
    const DataSource source = read_source(entry, *root.find("mesh"), folder);
    const FileData data = entry.blaming([&] { return FileData(mesh, source); });
    definitions.declare_data(entry, data.type());
    all.emplace(entry.name, data);
  }
  return all;
}

}  // namespace opflow
