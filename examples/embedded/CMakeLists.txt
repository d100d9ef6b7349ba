# Configure with the Python that has pyrecon and pybind11:
#   cmake -S . -B build -DPython_EXECUTABLE="$(which python)" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
cmake_minimum_required(VERSION 3.18)
project(embedded LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
find_package(pybind11 CONFIG REQUIRED)
add_executable(embedded embedded.cpp)
target_compile_features(embedded PRIVATE cxx_std_17)
target_compile_definitions(embedded PRIVATE PYTHON_EXECUTABLE="${Python_EXECUTABLE}")
target_link_libraries(embedded PRIVATE pybind11::embed)
