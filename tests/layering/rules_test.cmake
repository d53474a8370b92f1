# The rules find each kind of fault, and nothing else, in a small tree written to ROOT.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/rules.cmake")

function(source path)
  list(TRANSFORM ARGN PREPEND "#include ")
  list(JOIN ARGN "\n" text)
  file(WRITE "${ROOT}/${path}" "${text}\n")
endfunction()

file(REMOVE_RECURSE "${ROOT}")
source(cli/main.cpp <opflow/opflow.hpp> <opflow/low/private.hpp> <fmt/core.h> \"text.hpp\")
source(examples/sly.cpp \"../low/private.hpp\")
source(low/private.hpp <tbb/task.h> <opflow/mid/dle/up.hpp>)
source(opflow.hpp <opflow/top/api.hpp>)
source(top/api.cpp <opflow/top/api.hpp> <opflow/low/private.hpp> <opflow/side/ways.hpp>)
source(top/api.hpp <vector> <sqlite3.h> <opflow/low/private.hpp>)

layering_faults("${ROOT}" "top>mid/dle;mid/dle>low;side>low" faults)
set(expected
  "cli/main.cpp: opflow/low/private.hpp is not public"
  "examples/sly.cpp: ../low/private.hpp must be included as <opflow/...>"
  "low/private.hpp: opflow/mid/dle/up.hpp is not in a layer that low uses"
  "top/api.cpp: opflow/side/ways.hpp is not in a layer that top uses"
  "top/api.hpp: sqlite3.h is neither public nor standard"
  "top/api.hpp: opflow/low/private.hpp is neither public nor standard")
if(NOT faults STREQUAL expected)
  message(FATAL_ERROR "expected: ${expected}\nfound: ${faults}")
endif()
