cmake_minimum_required(VERSION 3.25)
project(opflow VERSION 0.1.0 LANGUAGES CXX)

option(OPFLOW_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPFLOW_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(bench)

if(OPFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
