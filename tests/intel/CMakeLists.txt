# A second driver finds what only PoCL forgives.
set(OPFLOW_INTEL_OPENCL "${PROJECT_BINARY_DIR}/intel-opencl" CACHE PATH "A Python environment with tests/intel/requirements.txt")

function(intel_test name)
  add_test(NAME "intel: ${name}" COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${OPFLOW_INTEL_OPENCL}" ${ARGN})
  set_tests_properties("intel: ${name}" PROPERTIES LABELS intel SKIP_REGULAR_EXPRESSION "skipped:")
endfunction()

# The tests that are small enough for a simulator cover every mapping and kind of kernel.
intel_test("generated kernels match the host" $<TARGET_FILE:test_backends> [oclgrind])
if(TARGET test_mpi)
  intel_test("two ranks match the serial results"
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_mpi> [opencl])
endif()
