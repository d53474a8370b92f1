#include <opflow/io/case/data.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/io/checkpoint/reader.hpp>
#include <opflow/io/grid/sampling.hpp>
#include <opflow/io/mesh/view.hpp>

namespace opflow {
namespace {

Type type_in(const CheckpointReader& checkpoint, const DataSource& source) {
  if (source.step)
    throw InputError(source.file.string(), "a checkpoint holds one time, so there is no step to choose",
                     "leave the step out, and give the checkpoint of that step");
  for (const auto& [name, type] : checkpoint.types())
    if (name == source.name) return type;
  throw InputError(source.file.string(), fmt::format("the checkpoint has no field '{}'", source.name),
                   suggest(source.name, names_of(checkpoint.types())));
}

bool is_grid(const DataSource& source) {
  return !source.lower.empty() || !source.upper.empty() || !source.axes.empty() ||
         source.sampling != DataSource::Sampling::Automatic || source.file.extension() == ".npy";
}

}  // namespace

FileData::FileData(const Mesh& mesh, const DataSource& source) : mesh_(mesh), file_(source.file) {
  const Communicator& ranks = mesh.communicator();
  if (is_grid(source)) {
    if (source.step)
      throw InputError(file_.string(), "a grid holds one time, so there is no step to choose",
                       "leave the step out");
    const auto grid = std::make_shared<const Grid>(read_grid(mesh, source));
    type_ = Type(source.sampling == DataSource::Sampling::Mean ? Domain::element() : Domain::volume(),
                 grid->shape);
    upload_ = [grid, source, type = type_](const Discretization& dg) {
      std::vector<double> values;
      dg.mesh().communicator().agree([&] { values = sample(*grid, dg.mesh(), dg.order(), source); });
      return dg.field(values, type);
    };
  } else if (ranks.all_gather(int{ranks.rank() == 0 && is_hdf5(file_)}).front() != 0) {
    const CheckpointReader checkpoint(file_, mesh);
    type_ = type_in(checkpoint, source);
    upload_ = [checkpoint, name = source.name](const Discretization& dg) {
      return checkpoint.field(name, dg);
    };
  } else {
    const auto view = std::make_shared<const View>(read_view(mesh, source));
    type_ = view->type();
    upload_ = [view](const Discretization& dg) { return dg.field(view->values(dg.order()), view->type()); };
  }
}

Field FileData::on(const Discretization& dg) const {
  if (&dg.mesh().data() != &mesh_.data())
    throw InputError(file_.string(), "the data were read for another mesh than the discretization's",
                     "make the FileData from dg.mesh()");
  return upload_(dg);
}

}  // namespace opflow
