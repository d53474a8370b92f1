# OPFLOW_SANITIZE and OPFLOW_FUZZ. CMakePresets.json has the usual choices.
if(OPFLOW_FUZZ)
  set(OPFLOW_SANITIZE address,undefined)
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(OPFLOW_SANITIZE)
  add_compile_options(-fsanitize=${OPFLOW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OPFLOW_SANITIZE})
endif()
