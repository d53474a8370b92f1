# A user's project, which gets opflow by the lines that docs/installing.md gives.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

add_executable(my_solver "${PROGRAM}")
include("${LINES}")
