# opflow_fuzz(NAME LIBRARY...) builds NAME.cpp with libFuzzer for scripts/fuzz, and otherwise as a test
# that replays the files in seeds/NAME.
function(opflow_fuzz name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(OPFLOW_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME "fuzz: ${name}" COMMAND fuzz_${name} "${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}")
    set_tests_properties("fuzz: ${name}" PROPERTIES LABELS fuzz)
  endif()
endfunction()

add_library(fuzz_replay OBJECT replay.cpp)
target_link_libraries(fuzz_replay PUBLIC opflow_core_base)

opflow_fuzz(expression opflow_core_types)
opflow_fuzz(log opflow_io_log)
opflow_fuzz(mesh opflow_io_mesh)
