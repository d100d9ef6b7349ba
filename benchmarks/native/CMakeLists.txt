cmake_minimum_required(VERSION 3.18)
project(timings LANGUAGES CXX)

find_package(pyrecon REQUIRED)
add_executable(timings timings.cpp)
target_link_libraries(timings PRIVATE pyrecon::pyrecon)
