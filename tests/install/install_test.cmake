# Installs BUILD, moves the installation, and then uses nothing but that: its program, and its package from
# another project.
include("${CMAKE_CURRENT_LIST_DIR}/user.cmake")

run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${SCRATCH}/first" OUTPUT_QUIET)
set(prefix "${SCRATCH}/moved here")
file(RENAME "${SCRATCH}/first" "${prefix}")

# The case is found as the manual's links find it.
run("${prefix}/bin/opflow" run "${prefix}/share/doc/opflow/docs/../examples/cases/advection.toml" --set time.steps=2)
build_as_user("${prefix}/share/opflow/examples/step_wave.cpp" find_package "-DCMAKE_PREFIX_PATH=${prefix}")
run(user/my_solver)
file(REMOVE_RECURSE "${SCRATCH}")
