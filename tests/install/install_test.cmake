# Installs BUILD, moves the installation, and then uses nothing but that: its program, and its package from
# another project.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${SCRATCH}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${SCRATCH}")
file(MAKE_DIRECTORY "${SCRATCH}")
run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${SCRATCH}/first" OUTPUT_QUIET)
set(prefix "${SCRATCH}/moved here")
file(RENAME "${SCRATCH}/first" "${prefix}")

run("${prefix}/bin/opflow" run "${prefix}/share/opflow/examples/cases/advection.toml" --set time.steps=2)
run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}/project" -B user "-DCMAKE_PREFIX_PATH=${prefix}"
    "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DPROGRAM=${prefix}/share/opflow/examples/step_wave.cpp")
run("${CMAKE_COMMAND}" --build user)
run(user/user)
file(REMOVE_RECURSE "${SCRATCH}")
