# Each example checks its own result, so tests/CMakeLists.txt runs them all.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE opflow::opflow)
  # Users who build with -Wextra must get no warning for the options that they leave out.
  target_compile_options(${name} PRIVATE -Wmissing-field-initializers)
endforeach()
