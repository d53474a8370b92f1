# In the project at ROOT, only core/element and the mesh readers have the words and idioms of a simplex.
cmake_minimum_required(VERSION 3.25)

# In lower case. Comments may speak of simplices, since they describe today's meshes.
set(idioms
  "simpl(ex|ices)|barycentric|triangle|tetrahedr|latticepoint"
  "dimension[()_]* \\+ 1|\\(d \\+ 1\\)"
  "<= [a-z_.]*dimension[()_]*. \\+\\+"
  "array<point, 4>|default_shape\\([a-z_.()]*dimension\\(\\)")
list(JOIN idioms "|" idioms)

foreach(sample "for (int k = 0; k <= mesh.dimension(); ++k)" "e * (dimension_ + 1)" "simplex_lattice(2, 1)")
  if(NOT sample MATCHES "${idioms}")
    message(FATAL_ERROR "this test would miss: ${sample}")
  endif()
endforeach()

string(REPLACE ">" ";" folders "${USES}")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders core/element io/mesh)
list(TRANSFORM folders REPLACE ".+" "${ROOT}/\\0/*.?pp")
file(GLOB files RELATIVE "${ROOT}" ${folders} "${ROOT}/cli/*.?pp")
if(NOT core/mesh/mesh.cpp IN_LIST files)
  message(FATAL_ERROR "found no sources in ${ROOT}")
endif()
foreach(file IN LISTS files)
  file(READ "${ROOT}/${file}" code)
  string(REGEX REPLACE "//[^\n]*" "" code "${code}")
  string(REPLACE "element = \"simplex\"" "" code "${code}") # What users call a box's default.
  string(TOLOWER "${code}" code)
  if(code MATCHES "${idioms}")
    message(SEND_ERROR "${file}: '${CMAKE_MATCH_0}' assumes a simplex. Ask the ElementShape.")
  endif()
endforeach()
