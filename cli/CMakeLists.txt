file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The library does not export these helpers. They keep no state, so the program can have its own copies.
foreach(helper launcher wording xml)
  list(APPEND sources "${PROJECT_SOURCE_DIR}/core/base/${helper}.cpp")
endforeach()
add_executable(opflow_cli ${sources})
target_link_libraries(opflow_cli PRIVATE opflow::opflow CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(opflow_cli PROPERTIES OUTPUT_NAME opflow RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# These are all templates that run once, and build much faster unoptimised.
set_source_files_properties(json.cpp main.cpp profile.cpp sample_command.cpp PROPERTIES COMPILE_OPTIONS -O0)
