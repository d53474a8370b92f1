set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Headers take most of the time, so a folder's files are compiled several at once. No two of them may
# therefore have a private name in common.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The hot loops are in generated kernels, so -O3 would only lengthen the build.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

  find_program(CCACHE ccache)
  if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  endif()
else()
  # A project that has chosen no build type does not want a slow solver.
  add_compile_options($<$<CONFIG:>:-O2>)
endif()

# Designated initializers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 reports -Wrestrict inside std::string, and takes each file of a batch for a header.
  add_compile_options(-Wno-restrict -Wno-subobject-linkage)
  # From 13 on, it suspects any reference from a function that was given a temporary.
  add_compile_options($<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
else()
  add_compile_options(-Wno-deprecated-declarations) # Clang finds one in the stable_sort of libstdc++ 12.
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${OPFLOW_WARNINGS_AS_ERRORS})
