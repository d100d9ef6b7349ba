cmake_minimum_required(VERSION 3.18)
project(solver LANGUAGES CXX)

find_package(pyrecon 0.1 REQUIRED)
add_executable(solver solver.cpp)
target_link_libraries(solver PRIVATE pyrecon::pyrecon)
