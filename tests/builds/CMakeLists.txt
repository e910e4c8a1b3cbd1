cmake_minimum_required(VERSION 3.18)
project(sum LANGUAGES CUDA)

add_executable(faulty sum.cu)
add_executable(repaired sum.cu)
target_compile_definitions(repaired PRIVATE FIXED)
