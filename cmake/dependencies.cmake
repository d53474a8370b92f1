find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
# From 12.2 on, <fmt/core.h> declares fmt::format only on request.
target_compile_definitions(fmt::fmt INTERFACE $<$<VERSION_GREATER_EQUAL:${fmt_VERSION},12.2>:FMT_DEPRECATED_HEAVY_CORE>)
enable_language(C) # CMake finds HDF5 by asking its C compiler.
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(LibLZMA REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

# For the libraries that come without a CMake package on Debian 12.
function(opflow_import target header library)
  string(TOUPPER ${target} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${prefix}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${${prefix}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}")
endfunction()

opflow_import(isl isl/set.h isl)
opflow_import(libdeflate libdeflate.h deflate)
opflow_import(metis metis.h metis)

set(MPI_CXX_SKIP_MPICXX ON)
if(OPFLOW_MPI)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
elseif(NOT DEFINED OPFLOW_MPI)
  find_package(MPI 3 COMPONENTS CXX)
endif()
option(OPFLOW_MPI "Build with MPI, to run on several ranks; on if it is found" ${MPI_CXX_FOUND})
