#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/wording.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/io/grid/stored_array.hpp>

namespace opflow {
namespace {

using hdf5::Handle;

/// Those in groups too, by their paths.
std::vector<std::string> datasets_in(hid_t root) {
  std::vector<std::string> names;
  const H5L_iterate_t add = [](hid_t group, const char* link, const H5L_info_t*, void* list) -> herr_t {
    if (const hid_t dataset = H5Dopen2(group, link, H5P_DEFAULT); dataset >= 0) {
      H5Dclose(dataset);
      static_cast<std::vector<std::string>*>(list)->emplace_back(link);
    }
    return 0;
  };
  H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, add, &names);
  return names;
}

}  // namespace

StoredArray read_dataset(const std::filesystem::path& file, const std::string& name) try {
  const hdf5::Silence silence;
  const Handle root = hdf5::open_file(file);
  const std::vector<std::string> known = datasets_in(root);
  if (std::ranges::count(known, name.substr(name.starts_with('/') ? 1 : 0)) == 0)
    throw InputError(file.string(), fmt::format("the file has no dataset '{}'", name),
                     "give one as the name: " + suggest(name, known));

  const Handle dataset(H5Dopen2(root, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(dataset)), space(H5Dget_space(dataset));
  if (const H5T_class_t kind = H5Tget_class(type);
      kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM)
    throw InputError(file.string(), fmt::format("the dataset '{}' does not hold real numbers", name),
                     "of complex numbers or records, save each part by itself");
  std::vector<hsize_t> extents(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  StoredArray array{{extents.begin(), extents.end()}};
  array.values.resize(std::max<hssize_t>(H5Sget_simple_extent_npoints(space), 0));
  if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()) < 0)
    throw InputError(file.string(), fmt::format("cannot read the values of '{}'", name),
                     "save them again, with no compression or with gzip");
  return array;
} catch (const hdf5::Failure&) {
  throw InputError(file.string(), "this is neither a .npy file nor a whole HDF5 file",
                   "save the grid as one array with numpy.save or h5py; from an .npz file, unpack it");
}

}  // namespace opflow
