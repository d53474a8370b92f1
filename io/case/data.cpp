#include <opflow/io/case/data.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/io/checkpoint/reader.hpp>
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

}  // namespace

FileData::FileData(const Mesh& mesh, const DataSource& source) : mesh_(mesh), file_(source.file) {
  const Communicator& ranks = mesh.communicator();
  if (ranks.all_gather(int{ranks.rank() == 0 && is_hdf5(file_)}).front() != 0) {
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
