# The baselines' kernels are compiled into them, so that they run from any folder.
foreach(file physics.h stage_cpu.cl stage_nvidia.cl hex_physics.h hex.cl)
  cmake_path(GET file STEM name)
  file(READ baseline/${file} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS baseline/${file})
endforeach()
configure_file(baseline/kernels.hpp.in kernels.hpp @ONLY)

foreach(program stage hex ceilings)
  add_executable(${program} baseline/${program}.cpp)
  target_link_libraries(${program} PRIVATE OpenCL::OpenCL)
  target_include_directories(${program} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
target_compile_options(stage PRIVATE -Wno-unknown-pragmas) # physics.h is also OpenCL C.

add_executable(pairs pairs.cpp)
target_link_libraries(pairs PRIVATE opflow::opflow fmt::fmt TBB::tbb)

add_executable(overhead overhead.cpp)
target_link_libraries(overhead PRIVATE opflow::opflow fmt::fmt)

add_executable(gradients gradients.cpp)
target_link_libraries(gradients PRIVATE opflow::opflow fmt::fmt)

add_executable(arrays arrays.cpp)
target_link_libraries(arrays PRIVATE opflow_arrays fmt::fmt)
