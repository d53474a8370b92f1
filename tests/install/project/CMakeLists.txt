# A user's project.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(opflow 0.1 REQUIRED)
add_executable(user "${PROGRAM}")
target_link_libraries(user PRIVATE opflow::opflow)
