find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
enable_language(C) # CMake finds HDF5 by asking its C compiler.
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

# Debian 12's libdeflate comes without a CMake package.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
add_library(libdeflate UNKNOWN IMPORTED)
set_target_properties(libdeflate PROPERTIES
  IMPORTED_LOCATION "${LIBDEFLATE_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${LIBDEFLATE_INCLUDE_DIR}")

# Nor does METIS have one.
find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
add_library(metis UNKNOWN IMPORTED)
set_target_properties(metis PROPERTIES
  IMPORTED_LOCATION "${METIS_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${METIS_INCLUDE_DIR}")

# Nor does isl.
find_path(ISL_INCLUDE_DIR isl/set.h REQUIRED)
find_library(ISL_LIBRARY isl REQUIRED)
add_library(isl UNKNOWN IMPORTED)
set_target_properties(isl PROPERTIES
  IMPORTED_LOCATION "${ISL_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${ISL_INCLUDE_DIR}")

set(MPI_CXX_SKIP_MPICXX ON)
if(OPFLOW_MPI)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
elseif(NOT DEFINED OPFLOW_MPI)
  find_package(MPI 3 COMPONENTS CXX)
endif()
option(OPFLOW_MPI "Build with MPI, to run on several ranks; on if it is found" ${MPI_CXX_FOUND})
