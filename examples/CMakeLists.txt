# Each example checks its own result, so tests/CMakeLists.txt runs them all.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# These two take their optimiser from NLopt.
set(optimising boundary_control waveform_inversion)
find_package(NLopt QUIET)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(name IN_LIST optimising AND NOT NLopt_FOUND)
    message(STATUS "NLopt is missing, so the example ${name} is left out")
    continue()
  endif()
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE opflow::opflow "$<$<IN_LIST:${name},${optimising}>:NLopt::nlopt>")
  # Users who build with -Wextra must get no warning for the options that they leave out.
  target_compile_options(${name} PRIVATE -Wmissing-field-initializers)
endforeach()
