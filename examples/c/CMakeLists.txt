cmake_minimum_required(VERSION 3.18)
project(upscale LANGUAGES C)

find_package(pyrecon 0.1 REQUIRED)
add_executable(upscale upscale.c)
target_link_libraries(upscale PRIVATE pyrecon::pyrecon)
