cmake_minimum_required(VERSION 3.25)
project(opflow VERSION 0.1.0 LANGUAGES CXX)

option(OPFLOW_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPFLOW_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(OPFLOW_FUZZ "Build the fuzz targets with libFuzzer and sanitizers, which needs Clang" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

if(OPFLOW_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(src)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(bench)

if(OPFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
