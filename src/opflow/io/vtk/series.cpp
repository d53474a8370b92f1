#include <opflow/io/vtk/series.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>

namespace opflow {
namespace {

std::string file_name(std::size_t number) { return fmt::format("solution-{:05}.vtu", number); }

}  // namespace

VtkSeries::VtkSeries(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  if (!folder_.empty()) std::filesystem::create_directories(folder_, error);
  if (error)
    throw RunError(complaint(folder_.string(), "cannot create the folder: " + error.message(),
                             "check the path and its permissions"));
}

void VtkSeries::add(double time, const Mesh& mesh, int order, std::span<const NodalArray> arrays) {
  if (!times_.empty() && times_.back() == time) return;
  const std::string contents = vtu(mesh, order, arrays);
  // A list from before may name the file that is about to change, under another time.
  const bool shortened = std::erase_if(times_, [&](double listed) { return listed >= time; }) > 0;
  if (shortened || times_.empty()) write_list();
  replace_file(folder_ / file_name(times_.size()), contents);
  times_.push_back(time);
  write_list();
}

void VtkSeries::write_list() const {
  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
  for (std::size_t i = 0; i < times_.size(); ++i)
    text += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", times_[i], file_name(i));
  replace_file(folder_ / "solution.pvd", text + "</Collection>\n</VTKFile>\n");
}

}  // namespace opflow
