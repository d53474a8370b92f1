function(install_test script name)
  add_test(NAME "install: ${name}"
    COMMAND ${CMAKE_COMMAND} "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}"
            "-DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/${script}" "-DGENERATOR=${CMAKE_GENERATOR}"
            "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.cmake")
  set_tests_properties("install: ${name}" PROPERTIES LABELS install ${ARGN})
endfunction()

install_test(install "an installation can be moved, runs a case, and serves another project")
# It builds the whole library, so it starts first.
install_test(fetch "another project fetches and builds opflow" PROCESSORS 2 COST 1000 TIMEOUT 1200)
