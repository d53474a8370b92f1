# Each block of the manual becomes a file, blocks/PAGE/ANCHOR.LANGUAGE. The tests give it a context, include or
# run it, and check what the page says of it.
include(pages.cmake)

set(folder "${CMAKE_CURRENT_BINARY_DIR}/blocks")
file(GLOB_RECURSE stale "${folder}/*")
list_pages("${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS)
foreach(page IN LISTS pages)
  set(path "${PROJECT_SOURCE_DIR}/${page}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  read_page("${path}")
  foreach(block IN LISTS blocks)
    set(text "${text_of_${block}}")
    if(block MATCHES "\\.cpp$") # The compiler's messages then point at the page.
      string(PREPEND text "#line ${line_of_${block}} \"${path}\"\n")
    endif()
    file(CONFIGURE OUTPUT "${folder}/${block}" CONTENT "@text@" @ONLY)
    list(REMOVE_ITEM stale "${folder}/${block}")
  endforeach()
endforeach()
if(stale)
  file(REMOVE ${stale})
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_docs ${sources})
add_dependencies(test_docs opflow_cli)
target_link_libraries(test_docs PRIVATE test_support opflow::opflow)
target_include_directories(test_docs PRIVATE "${folder}")
# The tutorial's project must be built as the library was.
set(flags "${CMAKE_CXX_FLAGS}")
if(OPFLOW_SANITIZE)
  string(APPEND flags " -fsanitize=${OPFLOW_SANITIZE}")
endif()
target_compile_definitions(test_docs PRIVATE
  OPFLOW_BLOCKS="${folder}" OPFLOW_SOURCE="${PROJECT_SOURCE_DIR}" OPFLOW_BUILD="${PROJECT_BINARY_DIR}"
  OPFLOW_PYTHON="${OPFLOW_PYTHON}" OPFLOW_GENERATOR="${CMAKE_GENERATOR}" OPFLOW_CXX="${CMAKE_CXX_COMPILER}"
  OPFLOW_CXXFLAGS="${flags}")
catch_discover_tests(test_docs TEST_PREFIX "docs: " PROPERTIES LABELS docs SKIP_REGULAR_EXPRESSION "skipped:")

set(name "docs: links resolve, and each block has a test")
add_test(NAME "${name}" COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}"
  "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/faulty" -P "${CMAKE_CURRENT_SOURCE_DIR}/pages_test.cmake")
set_tests_properties("${name}" PROPERTIES LABELS docs)
