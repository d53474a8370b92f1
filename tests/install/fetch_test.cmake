# Builds a user's project that fetches opflow from a git repository, and runs it with the sources gone.
include("${CMAKE_CURRENT_LIST_DIR}/user.cmake")

# A repository of its own, so that changes are tested before they are committed.
foreach(part CMakeLists.txt cmake cli opflow.hpp core scheduler backends solver arrays potentials models io)
  file(COPY "${SOURCE}/${part}" DESTINATION "${SCRATCH}/repository")
endforeach()
unset(ENV{GIT_DIR})
unset(ENV{GIT_INDEX_FILE})
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
run(git -C repository init --quiet --initial-branch main)
run(git -C repository add --all)
run(git -C repository -c user.name=test -c user.email= commit --quiet --message "All files")

# Unoptimised, it builds in half the time.
build_as_user("${SOURCE}/examples/step_wave.cpp" FetchContent -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0
              "-DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER}")
file(REMOVE_RECURSE "${SCRATCH}/repository" "${SCRATCH}/user/_deps/opflow-src")
run(user/my_solver)
file(REMOVE_RECURSE "${SCRATCH}")
