#include <opflow/io/case/point_sections.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/io/case/time_section.hpp>
#include <opflow/io/spreadsheet/spreadsheet.hpp>
#include <opflow/models/point_sources.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>
#include <opflow/solver/sampling.hpp>

namespace opflow {
namespace {

constexpr std::string_view kReceiversPrefix = "receivers-", kReceiversSuffix = ".h5";
constexpr int kMaxOnLine = 1'000'000;

/// Its coordinates may use parameters, so that --set can move it.
Point read_point(const Entry& entry, Definitions& definitions, int dimension) {
  const bool is_list = entry.kind == Entry::Kind::Array;
  const std::span coordinates = is_list ? std::span(entry.children) : std::span(&entry, 1);
  if (std::ssize(coordinates) != dimension)
    entry.mismatch(fmt::format("a point with {} coordinate{}", dimension, dimension == 1 ? "" : "s"),
                   "give one for each direction of the mesh, in square brackets");
  Point point{};
  std::ranges::transform(coordinates, point.begin(), [&](const Entry& coordinate) {
    const std::optional<double> value =
        constant_value(definitions.with_numbers(definitions.expression(coordinate)));
    if (!value || !std::isfinite(*value))
      coordinate.mismatch("a finite number",
                          "write it with numbers and parameters alone; the point cannot move");
    return *value;
  });
  return point;
}

void check_source_keys(const Entry& source, const Definitions& definitions) {
  if (source.kind != Entry::Kind::Table)
    source.mismatch("a table for each source", "give the source a name, as in [source.shot]");
  Entry::Keys known = names_of(definitions.fields(), &Definitions::Declared::name);
  if (definitions.model())
    std::ranges::copy(names_of(definitions.model()->blueprint().sources), std::back_inserter(known));
  const std::string example =
      fmt::format(R"x(give one of {}, as in {} = "ricker(t, 5)")x", quoted_list(known), known.front());
  known.emplace_back("at");
  source.allow(known);
  source.require("at", "give the source's point, as in at = [0.5, 0.25]");
  if (source.table().size() == 1) source.fail("the source has no amplitude", example);
}

Stations read_line(const Entry& table, Definitions& definitions, int dimension) {
  constexpr std::string_view kFix = "give from, to and count for a line, or else points, or a file";
  const Point from = read_point(table.require("from", kFix), definitions, dimension),
              to = read_point(table.require("to", kFix), definitions, dimension);
  const auto count = static_cast<int>(table.require("count", kFix).whole_number(2, kMaxOnLine));
  Stations line = stations_on_line(from, to, count);
  for (int i = 1; i <= count; ++i)
    line.places.push_back(fmt::format("{}, point {} of {}", table.where(), i, count));
  return line;
}

Stations stations_in(const Entry& table, Definitions& definitions, const Case::Impl& problem) {
  const Mesh& mesh = problem.mesh;
  table.exclusive("points", "file");
  for (const char* of_line : {"from", "to", "count"})
    for (const char* other : {"points", "file"}) table.exclusive(other, of_line);
  if (const Entry* file = table.find("file")) {
    const std::filesystem::path path = file->path(problem.file.parent_path());
    return file->blaming([&] { return read_stations(path, mesh.dimension(), mesh.communicator()); });
  }
  const Entry* points = table.find("points");
  if (!points) return read_line(table, definitions, mesh.dimension());
  if (points->array().empty() || (mesh.dimension() > 1 && points->array()[0].kind != Entry::Kind::Array))
    points->mismatch("a list of points", "put each in square brackets of its own, as in [[0.5, 0.25]]");
  return {mapped(points->array(),
                 [&](const Entry& point) { return read_point(point, definitions, mesh.dimension()); }),
          {},
          mapped(points->array(), &Entry::where)};
}

void check_receivers_keys(const Entry& table) {
  if (table.kind != Entry::Kind::Table)
    table.mismatch("a table for each group of receivers", "give the group a name, as in [receivers.line]");
  if (std::ranges::any_of(table.name, [](unsigned char c) { return c == '/' || c < ' '; }))
    table.fail("this name cannot be part of a file's", "use letters, digits, '-' and '_'");
  table.allow({"from", "to", "count", "points", "file", "record", "every"});
}

}  // namespace

void add_point_sources(const Entry& root, const Mesh& mesh, Definitions& definitions, TypeChecks& checked,
                       ConservationLaw::Table& rhs) {
  const ModelSection* model = definitions.model();
  ConservationLaw::Table terms;
  std::vector<Model::Source> of_model;
  Stations stations;
  for (const Entry& source : root.members_of("source")) {
    check_source_keys(source, definitions);
    const Entry& where = *source.find("at");
    const PlaceScope scope(where.place());
    const Point point = stations.points.emplace_back(read_point(where, definitions, mesh.dimension()));
    stations.places.push_back(where.where());
    const Expr at = stack({point.begin(), point.begin() + mesh.dimension()});
    for (const Entry& amplitude : source.table()) {
      const std::string& name = amplitude.name;
      if (&amplitude == &where) continue;
      if (std::ranges::count(definitions.fields(), name, &Definitions::Declared::name) > 0) {
        add_term(terms, name, point_source(checked.terms({&amplitude, 1}, Role::Value).at(name), at));
        continue;
      }
      checked.check_blank(amplitude, datum_of_source(model->blueprint(), name), /*on_boundary=*/false);
      of_model.emplace_back(name, definitions.expression(amplitude), at, source.place());
    }
  }
  if (!stations.points.empty()) require_in_mesh(stations, mesh);
  if (!of_model.empty())
    for (const auto& [field, term] :
         source_terms(model->blueprint(), of_model, definitions.filling(model->entry())))
      add_term(terms, field, term);
  for (const auto& [field, term] : terms) add_term(rhs, field, term);
}

std::vector<Case::Impl::Receivers> read_receivers(const Entry& root, Definitions& definitions,
                                                  TypeChecks& checked, const Case::Impl& problem) {
  std::vector<Case::Impl::Receivers> all;
  for (const Entry& table : root.members_of("receivers")) {
    check_receivers_keys(table);
    const Entry& record = table.require("record", fmt::format(R"(say what to record, as in record = "{}")",
                                                              definitions.fields().front().name));
    Case::Impl::Receivers made{table.name, checked.volume_value(record),
                               stations_in(table, definitions, problem)};
    require_in_mesh(made.stations, problem.mesh);
    if (!takes_no_steps(root))
      made.every = table.require("every", "give the simulated time between two values").positive_number();
    else if (const Entry* every = table.find("every"))
      log_warning(every->where(), "a steady case records only its solution, so this has no effect",
                  "remove the key");
    if (!problem.output.directory)
      log_warning(table.where(), "nothing will be written", "set output.directory as well");
    all.push_back(std::move(made));
  }
  return all;
}

std::string receivers_file_name(const std::string& name) {
  return fmt::format("{}{}{}", kReceiversPrefix, name, kReceiversSuffix);
}

bool is_receivers_file_name(std::string_view name) {
  return name.starts_with(kReceiversPrefix) && name.ends_with(kReceiversSuffix);
}

}  // namespace opflow
