#include <nlohmann/json.hpp>

#include "json.hpp"

namespace opflow::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Names from mesh files and drivers need not be UTF-8.
std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json by_name(const Measurements::Figures& figures) {
  Json json = Json::object();
  for (const auto& [name, value] : figures) json[name] = value;
  return json;
}

/// Nested arrays of what `next()` gives.
template <class Extent>
Json tensor(std::span<const Extent> extents, const auto& next) {
  if (extents.empty()) return next();
  Json rows = Json::array();
  for (Extent i = 0; i < extents[0]; ++i) rows.push_back(tensor(extents.subspan(1), next));
  return rows;
}

Json monitors(const Measurements& measurements) {
  Json json = Json::object();
  auto figure = measurements.monitor.begin();
  for (const auto& [name, shape] : measurements.monitor_shapes)
    json[name] = tensor<int>(shape.extents, [&] { return (figure++)->second; });
  return json;
}

Json sizes(const std::vector<Group>& groups) {
  Json json = Json::object();
  for (const Group& group : groups) json[group.name] = group.members.size();
  return json;
}

/// Null if no step captured shocks.
Json capturing_times(const RunReport& report) {
  return report.capturing_steps > 0 ? Json{report.capturing_from, report.capturing_until} : Json();
}

}  // namespace

std::string to_json(const RunSummary& run) {
  const Json seconds{{"setup", run.setup_seconds},
                     {"compile", run.statistics.compile_seconds},
                     {"stepping", run.report.seconds}};
  Json json{{"device", run.device},
            {"ranks", run.elements_by_rank.size()},
            {"elements", run.elements},
            {"elements_by_rank", run.elements_by_rank},
            {"order", run.order},
            {"dofs", run.dofs},
            {"first_step", run.first_step()},
            {"steps", run.steps},
            {"time", run.time},
            {"stopped", run.report.stopped},
            {"capturing_steps", run.report.capturing_steps},
            {"capturing_times", capturing_times(run.report)},
            {"rhs_evaluations", run.report.rhs_evaluations},
            {"kernels_per_step", run.report.kernels_per_step},
            {"kernel_builds", run.statistics.kernel_builds},
            {"peak_device_bytes", run.statistics.peak_device_bytes},
            {"seconds", seconds},
            {"gdofs_per_second", run.gdofs_per_second()},
            {"norm", by_name(run.measurements.norm)},
            {"error", by_name(run.measurements.error)},
            {"monitor", monitors(run.measurements)}};
  if (run.solve) {
    json["iterations"] = run.solve->iterations;
    json["residual"] = run.solve->residuals.back();
    json["solver"] = run.solve->solver;
    json["preconditioner"] = run.solve->preconditioner;
    json["newton_steps"] = run.solve->newton_steps;
  }
  if (!run.solve && run.report.solver_iterations > 0) json["iterations"] = run.report.solver_iterations;
  for (const std::complex<double>& value : run.eigenvalues)
    json["eigenvalues"].push_back(Json::array({value.real(), value.imag()}));
  if (run.profile) json["profile"] = as_json(*run.profile);
  return dump(json);
}

std::string to_json(const GradientRun& run) {
  const Statistics statistics = run.dg.statistics();
  const Json seconds{{"compile", statistics.compile_seconds},
                     {"forward", run.forward.seconds},
                     {"backward", run.backward.seconds}};
  Json json{{"objective", run.objective},
            {"gradient", by_name(run.gradient)},
            {"device", run.dg.device().name()},
            {"ranks", run.dg.mesh().communicator().size()},
            {"steps", run.forward.steps},
            {"repeated_steps", run.backward.repeated_steps},
            {"capturing_steps", run.forward.capturing_steps},
            {"saved_bytes", run.backward.saved_bytes},
            {"peak_device_bytes", statistics.peak_device_bytes},
            {"seconds", seconds}};
  for (const TaylorTest& test : run.tests)
    json["check"][test.control] = {
        {"passed", test.passed},   {"order", test.order ? Json(*test.order) : Json()},
        {"kink", test.is_at_kink}, {"slope", test.slope},
        {"steps", test.steps},     {"remainders", test.remainders}};
  return dump(json);
}

std::string to_json(const ExplainSummary& summary) {
  const Explanation& step = summary.explanation;
  Json json{{"types", step.types},
            {"instructions", step.instructions},
            {"schedule", step.schedule},
            {"kernels_per_step", step.kernels},
            {"peak_device_bytes", step.peak_bytes}};
  if (summary.limit) json["stability_limit"] = {{"dt", summary.limit->step}, {"cause", summary.limit->cause}};
  if (summary.dot) json["dot"] = step.dot;
  if (summary.source) json["source"] = step.source;
  return dump(json);
}

std::string to_json(const Mesh& mesh) {
  Json shapes = Json::object();
  for (const ShapeCount& shape : mesh.elements_by_shape()) shapes[std::string(shape.name)] = shape.count;
  return dump({{"dimension", mesh.dimension()},
               {"elements", mesh.element_count()},
               {"elements_by_shape", shapes},
               {"geometric_order", mesh.geometric_order()},
               {"measure", mesh.measure()},
               {"boundaries", sizes(mesh.boundaries())},
               {"interfaces", sizes(mesh.interfaces())},
               {"periodic_pairs", mesh.periodic_pairs()},
               {"regions", sizes(mesh.regions())}});
}

std::string to_json(const Stations& stations, int dimension, const Samples& samples) {
  Json json{{"step", samples.step}, {"time", samples.time}};
  if (!stations.names.empty()) json["names"] = stations.names;
  for (const Point& point : stations.points)
    json["points"].push_back(std::vector(point.begin(), point.begin() + dimension));
  auto value = samples.values.begin();
  json["values"] = tensor<std::int64_t>(samples.extents, [&] { return *value++; });
  return dump(json);
}

std::string to_json(const DeviceList& list) {
  Json devices = Json::array();
  for (const Device& device : list.devices)
    devices.push_back({{"number", devices.size()},
                       {"kind", to_string(device.kind())},
                       {"name", device.name()},
                       {"default", device == list.chosen}});
  Json json{{"devices", devices}};
  for (const auto& [machine, device, number] : list.seats)
    json["devices_by_rank"].push_back(
        {{"machine", machine.data()}, {"number", number}, {"name", device.data()}});
  return dump(json);
}

}  // namespace opflow::cli
