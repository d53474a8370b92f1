set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The hot loops are in generated kernels, so -O3 would only lengthen the build.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

  # Headers take most of the time, so a folder's files are compiled several at once. No two of them may
  # therefore have a private name in common.
  option(CMAKE_UNITY_BUILD "Compile several files at once" ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

  find_program(CCACHE ccache)
  if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  endif()
endif()

# Designated initializers leave fields out on purpose. GCC 12 reports -Wrestrict inside std::string.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Wno-restrict)
# In a batch of files, GCC takes each for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${OPFLOW_WARNINGS_AS_ERRORS})
