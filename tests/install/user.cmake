# What the tests of installing share. They work in SCRATCH, on the checkout SOURCE.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${SCRATCH}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Builds `program` as a user's project, with the manual's CMake block that has the word `keyword`. Further
# arguments go to CMake.
function(build_as_user program keyword)
  file(READ "${SOURCE}/docs/installing.md" page)
  if(NOT page MATCHES "```cmake\n([^`]*${keyword}[^`]*)```")
    message(FATAL_ERROR "docs/installing.md has no CMake block with ${keyword}")
  endif()
  string(REPLACE "/path/to/opflow" "${SCRATCH}/repository" lines "${CMAKE_MATCH_1}")
  file(WRITE "${SCRATCH}/lines.cmake" "${lines}")
  run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/project" -B user -G "${GENERATOR}" --log-level=WARNING
      "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DPROGRAM=${program}" "-DLINES=${SCRATCH}/lines.cmake" ${ARGN})
  run("${CMAKE_COMMAND}" --build user --parallel 2)
endfunction()

file(REMOVE_RECURSE "${SCRATCH}")
file(MAKE_DIRECTORY "${SCRATCH}")
