cmake_minimum_required(VERSION 3.18)
project(series LANGUAGES CXX)

find_package(pyrecon REQUIRED)
add_executable(series series.cpp)
target_link_libraries(series PRIVATE pyrecon::pyrecon)
