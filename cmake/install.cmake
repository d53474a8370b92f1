# `cmake --install`, the CMake package, and `cpack` for a .deb.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS opflow EXPORT opflow INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

set(umbrella "${PROJECT_SOURCE_DIR}/opflow.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${umbrella}")
file(STRINGS "${umbrella}" headers REGEX "^#include <opflow/")
list(TRANSFORM headers REPLACE "^#include <opflow/(.*)>.*" "\\1")
foreach(header IN LISTS headers ITEMS opflow.hpp)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/opflow/${folder}")
endforeach()

# The library is shared and its headers include nothing third-party, so the package needs no others.
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/opflow")
install(EXPORT opflow NAMESPACE opflow:: FILE opflow-config.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(opflow-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/opflow-config-version.cmake" DESTINATION "${package_folder}")

# Another project installs the library that it links, and no more.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS opflow_cli)
file(RELATIVE_PATH library_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(opflow_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")

install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/opflow" PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}" FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN *.svg)
# The manual links to the examples as they lie in the repository: beside its own folder.
file(RELATIVE_PATH examples_folder "${CMAKE_INSTALL_FULL_DOCDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/opflow/examples")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/manual")
file(CREATE_LINK "${examples_folder}" "${PROJECT_BINARY_DIR}/manual/examples" SYMBOLIC)
install(FILES README.md CHANGELOG.md "${PROJECT_BINARY_DIR}/manual/examples" DESTINATION "${CMAKE_INSTALL_DOCDIR}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The opflow maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, paraview")
set(CPACK_PACKAGE_DESCRIPTION "A solver and a C++20 library that compile operators, written as mathematics, into OpenCL kernels.")
include(CPack)
