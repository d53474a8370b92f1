# The project at ROOT keeps the rules, with the layers that USES describes.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/rules.cmake")

layering_faults("${ROOT}" "${USES}" faults)
if(faults)
  list(JOIN faults "\n " faults)
  message(FATAL_ERROR " ${faults}\n Layers are set in cmake/library.cmake, public headers in opflow.hpp.")
endif()
