# Each example checks its own result, so tests/CMakeLists.txt runs them all.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE opflow::opflow)
endforeach()
