find_package(Catch2 REQUIRED)
include(Catch)

# scripts/test makes this environment from requirements.txt. Tests that need it skip without it.
set(OPFLOW_PYTHON "${PROJECT_BINARY_DIR}/python/bin/python" CACHE FILEPATH "Python with tests/requirements.txt")

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC Catch2::Catch2 fmt::fmt)
target_compile_definitions(test_support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(support/python.cpp PROPERTIES COMPILE_DEFINITIONS OPFLOW_PYTHON="${OPFLOW_PYTHON}")
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Tests spend their time in the library, and compile twice as fast unoptimised.
target_compile_options(test_support PUBLIC -O0)

# CTest reads this before it runs anything, so that no test uses or fills the user's own caches.
file(CONFIGURE OUTPUT environment.cmake @ONLY CONTENT [[
set(ENV{OPFLOW_CACHE_DIR} "@CMAKE_CURRENT_BINARY_DIR@/cache/opflow")
set(ENV{POCL_CACHE_DIR} "@CMAKE_CURRENT_BINARY_DIR@/cache/pocl")
# Lets Open MPI start more ranks than there are cores, as any user, and keeps their messages on this computer.
set(ENV{OMPI_ALLOW_RUN_AS_ROOT} 1)
set(ENV{OMPI_ALLOW_RUN_AS_ROOT_CONFIRM} 1)
set(ENV{OMPI_MCA_rmaps_base_oversubscribe} 1)
set(ENV{OMPI_MCA_hwloc_base_binding_policy} none)
set(ENV{PRTE_MCA_rmaps_default_mapping_policy} :oversubscribe) # These two again, for version 5.
set(ENV{PRTE_MCA_hwloc_default_binding_policy} none)
set(ENV{OMPI_MCA_mpi_yield_when_idle} 1)
set(ENV{OMPI_MCA_pml} ob1)
set(ENV{OMPI_MCA_btl} self,vader)
set(ENV{OMPI_MCA_btl_vader_single_copy_mechanism} none)
set(ENV{OMPI_MCA_oob_tcp_if_include} lo)
set(ENV{LSAN_OPTIONS} "suppressions='@CMAKE_CURRENT_SOURCE_DIR@/sanitizers/leaks.txt' print_suppressions=0")
set(ENV{TSAN_OPTIONS} "suppressions='@CMAKE_CURRENT_SOURCE_DIR@/sanitizers/races.txt' halt_on_error=1")
set(ENV{UBSAN_OPTIONS} print_stacktrace=1)
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/environment.cmake")
set(on_ranks "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/sanitizers/leaks_on_ranks.txt'")
set(properties_endurance ENVIRONMENT MALLOC_PERTURB_=128) # Memory that was never written holds huge numbers.
# These run what users run, with the defaults that users have. See support/main.cpp.
foreach(name io_case io_checkpoint io_log io_receivers io_spreadsheet io_vtk cli)
  set(properties_${name} ENVIRONMENT OPFLOW_INTERPRET=on)
endforeach()
set(properties_cli_mpi ENVIRONMENT "${on_ranks}" ENVIRONMENT_MODIFICATION OPFLOW_INTERPRET=set:on)


# opflow_test(FOLDER LIBRARY...) builds tests/FOLDER as one program, labelled with the folder's name.
function(opflow_test folder)
  string(REPLACE "/" "_" name "${folder}")
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
  catch_discover_tests(test_${name} TEST_PREFIX "${folder}: "
    PROPERTIES LABELS ${name} SKIP_REGULAR_EXPRESSION "skipped:" ${properties_${name}})
endfunction()

opflow_test(core/base opflow_core_base)
opflow_test(core/expr opflow_core_expr)
opflow_test(core/types opflow_core_types)
opflow_test(core/element opflow_core_element Eigen3::Eigen)
opflow_test(core/mesh opflow_core_mesh)
opflow_test(core/kernel opflow_core_kernel)
opflow_test(core/compile opflow_core_compile)
opflow_test(scheduler opflow_scheduler)
opflow_test(backends opflow_solver_stepping)
opflow_test(drivers opflow_arrays OpenCL::OpenCL ${CMAKE_DL_LIBS})
opflow_test(solver opflow_solver_stepping opflow_solver_eigen nlohmann_json::nlohmann_json opflow_io_mesh)
opflow_test(solver/gradient opflow_solver_gradient opflow_models)
opflow_test(arrays opflow_arrays opflow_solver_stepping)
opflow_test(arrays/loop opflow_arrays opflow_solver_stepping)
opflow_test(models opflow_models opflow_solver_stepping)
opflow_test(potentials opflow_potentials opflow_solver_stepping)
opflow_test(io/mesh opflow_io_mesh nlohmann_json::nlohmann_json LibLZMA::LibLZMA ZLIB::ZLIB)
opflow_test(io/vtk opflow_io_vtk)
opflow_test(io/log opflow_io_log SQLite::SQLite3 spdlog::spdlog)
opflow_test(io/checkpoint opflow_io_checkpoint opflow_io_mesh opflow_arrays HDF5::HDF5 ZLIB::ZLIB)
opflow_test(io/spreadsheet opflow_io_spreadsheet)
opflow_test(io/receivers opflow_io_receivers HDF5::HDF5)
opflow_test(io/case opflow_io_case HDF5::HDF5)
opflow_test(cli opflow::opflow nlohmann_json::nlohmann_json SQLite::SQLite3 HDF5::HDF5)
if(NOT OPFLOW_SANITIZE MATCHES thread) # That one will not let a program replace operator new.
  opflow_test(endurance opflow_io_log ${CMAKE_DL_LIBS})
endif()
if(PROJECT_IS_TOP_LEVEL) # The tutorial installs the build.
  add_subdirectory(docs)
endif()
add_subdirectory(api)
add_subdirectory(mpi)
if(NOT OPFLOW_SANITIZE) # Intel's threads are as unknown to a sanitizer as its leaks.
  add_subdirectory(intel)
endif()

foreach(test core_expr io_case)
  target_compile_definitions(test_${test} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endforeach()

foreach(test io_mesh io_case cli)
  target_compile_definitions(test_${test} PRIVATE OPFLOW_MESH_SEEDS="${PROJECT_SOURCE_DIR}/fuzz/seeds/mesh")
endforeach()

if(TARGET test_cli)
  add_dependencies(test_cli opflow_cli)
  target_compile_definitions(test_cli PRIVATE
    OPFLOW_PROGRAM="$<TARGET_FILE:opflow_cli>" OPFLOW_EXAMPLE_CASES="${PROJECT_SOURCE_DIR}/examples/cases"
    OPFLOW_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" OPFLOW_VERSION="${PROJECT_VERSION}")
endif()

opflow_test(cli/mpi nlohmann_json::nlohmann_json SQLite::SQLite3 HDF5::HDF5)
target_sources(test_cli_mpi PRIVATE cli/program.cpp cli/results.cpp)
add_dependencies(test_cli_mpi opflow_cli parallel_run)
target_compile_definitions(test_cli_mpi PRIVATE
  "$<TARGET_PROPERTY:test_cli,COMPILE_DEFINITIONS>" OPFLOW_PARALLEL_EXAMPLE="$<TARGET_FILE:parallel_run>"
  OPFLOW_MPIEXEC="$<$<BOOL:${OPFLOW_MPI}>:${MPIEXEC_EXECUTABLE}>")

add_executable(exit_at_once drivers/programs/exit_at_once.cpp)
target_link_libraries(exit_at_once PRIVATE opflow::opflow)
set(name "drivers: a program may end right after a kernel's first launch")
add_test(NAME "${name}" COMMAND exit_at_once)
set_tests_properties("${name}" PROPERTIES LABELS drivers ENVIRONMENT "POCL_KERNEL_CACHE=0;OPFLOW_CACHE_DIR=off")

get_property(examples DIRECTORY "${PROJECT_SOURCE_DIR}/examples" PROPERTY BUILDSYSTEM_TARGETS)
set(arguments_waveform_inversion 8)
set(properties_boundary_control ENVIRONMENT OPFLOW_DEVICE=host) # Its kernels would take longer to build.
foreach(example IN LISTS examples)
  add_test(NAME "examples: ${example}" COMMAND ${example} ${arguments_${example}})
  set_tests_properties("examples: ${example}" PROPERTIES LABELS examples ${properties_${example}})
endforeach()

if(PROJECT_IS_TOP_LEVEL AND NOT OPFLOW_SANITIZE) # A user's project has no sanitizer.
  add_subdirectory(install)
endif()

get_property(uses GLOBAL PROPERTY OPFLOW_LAYER_USES)
add_test(NAME "layering: includes point downward, and programs use only public headers"
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}" "-DUSES=${uses}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/layering/project_test.cmake")
add_test(NAME "layering: only core/element and the mesh readers assume a simplex"
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}" "-DUSES=${uses}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/layering/shapes_test.cmake")
add_test(NAME "layering: each kind of fault is found"
  COMMAND ${CMAKE_COMMAND} "-DROOT=${CMAKE_CURRENT_BINARY_DIR}/layering"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/layering/rules_test.cmake")

# Oclgrind simulates a device, and sees the races and stray accesses that a real one may forgive.
# It reports them without changing the exit status.
find_program(OCLGRIND oclgrind)
# Optimised, it sign-extends a true lane to 1 and not -1 if a scalar comparison made it, and stops at
# the 65-bit integers of a sum in closed form.
set(oclgrind_arrays --build-options -cl-opt-disable)
set(oclgrind_arrays_loop ${oclgrind_arrays})
set(environment_arrays_loop OPFLOW_DEVICE=Oclgrind)
set(environment_potentials OPFLOW_MAPPING=tiles) # It counts as a CPU, whose kernels have no local memory.
foreach(folder backends arrays arrays_loop potentials)
  if(OCLGRIND AND TARGET test_${folder})
    set(name "${folder}: kernels have no races or stray accesses under Oclgrind")
    set(chosen [oclgrind])
    if(folder STREQUAL arrays_loop) # All its tests, which are small.
      set(chosen "")
    endif()
    add_test(NAME "${name}"
      COMMAND ${OCLGRIND} --data-races ${oclgrind_${folder}} $<TARGET_FILE:test_${folder}> ${chosen})
    set_tests_properties("${name}" PROPERTIES LABELS "oclgrind;${folder}" FAIL_REGULAR_EXPRESSION
      "\tKernel: |Entity: |data race|Invalid (read|write)|OCLGRIND FATAL|Oclgrind - |No tests ran")
    # It deletes an image as if it were a buffer.
    set_tests_properties("${name}" PROPERTIES
      ENVIRONMENT "ASAN_OPTIONS=new_delete_type_mismatch=0;${environment_${folder}}")
  endif()
endforeach()
