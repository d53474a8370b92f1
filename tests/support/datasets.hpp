// HDF5 files as other programs read them.
#pragma once

#include <filesystem>
#include <vector>

#include <hdf5.h>

#include "support/catch.hpp"

namespace opflow::test {

struct Dataset {
  std::vector<hsize_t> extents;
  std::vector<double> values;
};

inline Dataset read_dataset(const std::filesystem::path& path, const char* name) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  REQUIRE(file >= 0);
  const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(dataset);
  REQUIRE(space >= 0);
  Dataset read{std::vector<hsize_t>(H5Sget_simple_extent_ndims(space)),
               std::vector<double>(H5Sget_simple_extent_npoints(space))};
  H5Sget_simple_extent_dims(space, read.extents.data(), nullptr);
  if (!read.values.empty())
    REQUIRE(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.values.data()) >= 0);
  for (const hid_t id : {space, dataset, file}) H5Idec_ref(id);
  return read;
}

}  // namespace opflow::test
