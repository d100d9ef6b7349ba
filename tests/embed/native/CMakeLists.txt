# Takes the library in through add_subdirectory, so that CMAKE_CXX_FLAGS puts sanitizers on all of it.
cmake_minimum_required(VERSION 3.18)
project(native_tests LANGUAGES CXX)

# Many solvers are built with -ffast-math. The library must find its NaN all the same.
add_compile_options(-ffast-math)
add_subdirectory(../../.. pyrecon)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

find_package(Threads REQUIRED)
add_executable(native_tests main.cpp allocations.cpp buffers.cpp errors.cpp fuzz.cpp threads.cpp)
target_link_libraries(native_tests PRIVATE pyrecon::pyrecon Threads::Threads)
