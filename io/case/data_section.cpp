#include <opflow/io/case/data_section.hpp>

#include <fmt/core.h>

namespace opflow {
namespace {

DataSource read_source(const Entry& entry, const Entry& mesh, const std::filesystem::path& folder) {
  const std::string example = fmt::format(R"(write {} = {{ file = "FILE", name = "NAME" }})", entry.key);
  if (entry.kind != Entry::Kind::Table) entry.mismatch("a table", example);
  entry.allow({"file", "name", "step"});
  DataSource source{.file = entry.require("file", example).path(folder), .name = entry.name};
  if (const Entry* name = entry.find("name")) source.name = name->text();
  if (const Entry* step = entry.find("step")) source.step = step->count(0);
  if (const Entry* file = mesh.find("file")) source.mesh_file = file->path(folder);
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
