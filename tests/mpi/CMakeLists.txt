if(NOT OPFLOW_MPI OR NOT MPIEXEC_EXECUTABLE)
  add_test(NAME "mpi: all" COMMAND ${CMAKE_COMMAND} -E echo "skipped: this build has no MPI, or no launcher")
  set_tests_properties("mpi: all" PROPERTIES LABELS mpi SKIP_REGULAR_EXPRESSION "skipped:")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_mpi ${sources} ../backends/random_graph.cpp)
target_link_libraries(test_mpi PRIVATE test_support opflow_arrays opflow_solver_stepping opflow_solver_eigen MPI::MPI_CXX TBB::tbb)

# Starting a job costs more than most checks, so each runs many test cases.
function(mpi_job name ranks)
  set(name "mpi: ${name} on ${ranks} ranks")
  add_test(NAME "${name}" COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_mpi> ${ARGN})
  set_tests_properties("${name}" PROPERTIES LABELS mpi TIMEOUT 300 SKIP_REGULAR_EXPRESSION "skipped:"
    ENVIRONMENT "${on_ranks};${environment}")
endfunction()

foreach(ranks 2 3 6)
  mpi_job("the host backend matches the serial results, and failures end all" ${ranks})
endforeach()
mpi_job("OpenCL matches the serial results" 2 [opencl])
mpi_job("a rank that ends early keeps no other waiting" 3 [last])
mpi_job("a guard tells a slow rank from one that computes alone" 3 [lonely])
set(environment "POCL_DEVICES=pthread pthread")
mpi_job("equal devices are taken in turn" 3 [twins])

add_test(NAME "mpi: without a launcher, MPI is left alone" COMMAND test_mpi [alone])
set_tests_properties("mpi: without a launcher, MPI is left alone" PROPERTIES LABELS mpi)
