cmake_minimum_required(VERSION 3.18)
project(pyrecon VERSION 0.1.1 LANGUAGES CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(PYRECON_STATIC "Build libpyrecon as a static library" OFF)

function(pyrecon_configure target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  # Optimised even if no build type is set.
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<CONFIG:>:-O3>)
  # Gaps are NaN, which a parent project's -ffast-math would hide. Without errno and traps, more loops vectorise.
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=fast -fno-math-errno -fno-trapping-math)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/csrc ${PROJECT_SOURCE_DIR}/csrc/include)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS csrc/kernels/*.cpp csrc/library/*.cpp)
file(GLOB vector_sources CONFIGURE_DEPENDS csrc/vector/*.cpp)
if(NOT (SKBUILD AND top_level))
  # Only Python calls the kernels for whole series, so a build without it saves their time.
  set(series_kernels "/(fill_series|local_|masked_update)[^/]*$")
  list(FILTER core_sources EXCLUDE REGEX ${series_kernels})
  list(FILTER vector_sources EXCLUDE REGEX ${series_kernels})
endif()

# Each source is compiled once, for the library and the Python module alike.
add_library(pyrecon_core OBJECT ${core_sources})
pyrecon_configure(pyrecon_core)
target_compile_definitions(pyrecon_core PRIVATE PYRECON_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:pyrecon_core>)

# Vector code is compiled once per instruction set and chosen at run time, so a build runs on any CPU.
function(pyrecon_vector_code name bytes)
  add_library(pyrecon_${name} OBJECT ${vector_sources})
  pyrecon_configure(pyrecon_${name})
  target_compile_definitions(pyrecon_${name} PRIVATE PYRECON_VECTOR_BYTES=${bytes})
  target_compile_options(pyrecon_${name} PRIVATE ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:pyrecon_${name}> PARENT_SCOPE)
endfunction()
pyrecon_vector_code(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  pyrecon_vector_code(avx2 32 -mavx2 -mfma)
  pyrecon_vector_code(avx512 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  target_compile_definitions(pyrecon_core PRIVATE PYRECON_X86)
endif()

if(PYRECON_STATIC)
  add_library(pyrecon STATIC ${objects})
else()
  add_library(pyrecon SHARED ${objects})
  if(NOT APPLE)
    # Exports the C API alone, and drops the kernels that only Python calls.
    target_link_options(pyrecon PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/csrc/exports.map,--gc-sections)
  endif()
endif()
add_library(pyrecon::pyrecon ALIAS pyrecon)
target_link_libraries(pyrecon PRIVATE Threads::Threads)
target_include_directories(pyrecon INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>)
target_compile_features(pyrecon INTERFACE cxx_std_17)

if(SKBUILD AND top_level)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  # A top-level module, so that Python started in the checkout finds it beside the sources too.
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
  pybind11_add_module(_pyrecon NO_EXTRAS ${binding_sources} ${objects})
  pyrecon_configure(_pyrecon)
  target_link_libraries(_pyrecon PRIVATE Threads::Threads)
  install(TARGETS _pyrecon DESTINATION .)
  # `pyrecon cmake-dir` looks here. Wheels cannot hold links, so this library has no version suffix.
  set(library_dir libpyrecon/lib)
  set(include_dir libpyrecon/include)
else()
  set_target_properties(pyrecon PROPERTIES VERSION ${PROJECT_VERSION}
                                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set(library_dir ${CMAKE_INSTALL_LIBDIR})
  set(include_dir ${CMAKE_INSTALL_INCLUDEDIR})
endif()

write_basic_package_version_file(pyreconConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS pyrecon EXPORT pyreconTargets DESTINATION ${library_dir} INCLUDES DESTINATION ${include_dir})
install(DIRECTORY csrc/include/ DESTINATION ${include_dir})
install(EXPORT pyreconTargets NAMESPACE pyrecon:: DESTINATION ${library_dir}/cmake/pyrecon)
install(FILES csrc/pyreconConfig.cmake ${PROJECT_BINARY_DIR}/pyreconConfigVersion.cmake
        DESTINATION ${library_dir}/cmake/pyrecon)
