cmake_minimum_required(VERSION 3.18)
project(pyrecon VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(Threads REQUIRED)

function(pyrecon_configure target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=fast)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/csrc)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

add_library(pyrecon_kernels STATIC
  csrc/kernels/delaunay.cpp csrc/kernels/fill_plan.cpp csrc/kernels/fill_series.cpp csrc/kernels/masked_update.cpp)
pyrecon_configure(pyrecon_kernels)
target_link_libraries(pyrecon_kernels PUBLIC Threads::Threads)

# Vector code is compiled once per instruction set and chosen at run time, so a build runs on any CPU.
function(pyrecon_vector_code name bytes)
  add_library(pyrecon_${name} OBJECT csrc/kernels/masked_update_rows.cpp)
  pyrecon_configure(pyrecon_${name})
  target_compile_definitions(pyrecon_${name} PRIVATE PYRECON_VECTOR_BYTES=${bytes})
  target_compile_options(pyrecon_${name} PRIVATE ${ARGN})
  target_sources(pyrecon_kernels PRIVATE $<TARGET_OBJECTS:pyrecon_${name}>)
endfunction()
pyrecon_vector_code(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  pyrecon_vector_code(avx2 32 -mavx2 -mfma)
  pyrecon_vector_code(avx512 64 -mavx512f -mfma)
  target_compile_definitions(pyrecon_kernels PRIVATE PYRECON_X86)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  # A top-level module, so that Python started in the checkout finds it beside the sources too.
  pybind11_add_module(_pyrecon NO_EXTRAS csrc/python/module.cpp)
  pyrecon_configure(_pyrecon)
  target_link_libraries(_pyrecon PRIVATE pyrecon_kernels)
  install(TARGETS _pyrecon DESTINATION .)
endif()
