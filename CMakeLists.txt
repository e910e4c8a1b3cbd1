cmake_minimum_required(VERSION 3.18)
project(warpcheck VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")

option(WARPCHECK_WERROR "Treat warnings as errors" OFF)
option(WARPCHECK_TESTS "Build the unit tests" ON)
set(WARPCHECK_CUDA_ROOT /usr/local/cuda CACHE PATH "The toolkit whose headers and nvcc to use")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    $<$<BOOL:${WARPCHECK_WERROR}>:-Werror>)
include_directories(src)
include(package/libraries.cmake)

# The sources of the named folders of src/, and of the folders in them.
function(module_sources result)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

module_sources(common_sources base finding cache)
add_library(common STATIC ${common_sources})
target_link_libraries(common PUBLIC dl pthread iberty)

module_sources(ptx_sources ptx)
add_library(ptx STATIC ${ptx_sources})
target_link_libraries(ptx PUBLIC common zstd lz4 elf)

module_sources(ir_sources ir)
add_library(ir STATIC ${ir_sources})
target_link_libraries(ir PUBLIC ptx)

# The engine is built once for each level of vector instructions, and so is the library around it.
# The command picks the best one that the processor has.
set(WARPCHECK_LEVELS x86-64 x86-64-v3 x86-64-v4 CACHE STRING "Instruction set levels to build")
set(WARPCHECK_TUNING -fno-tree-slp-vectorize -mno-stv
    CACHE STRING "Flags that keep GCC from moving scalar work into vector registers")
module_sources(engine_sources model cpu)
foreach(level ${WARPCHECK_LEVELS})
  add_library(engine-${level} STATIC ${engine_sources})
  target_compile_options(engine-${level} PRIVATE -O3 -march=${level} -ffp-contract=off
                         -fno-math-errno -fno-trapping-math -fno-strict-aliasing
                         ${WARPCHECK_TUNING})
  # That flag keeps fma and sqrt out of vectors. Only the lowest level rounds in software, and needs it.
  target_compile_options(engine-${level} PRIVATE $<$<STREQUAL:${level},x86-64>:-frounding-math>)
  target_link_libraries(engine-${level} PUBLIC ir m)
endforeach()

include(src/numerics/numerics.cmake)
include(src/gpu/engine.cmake)
include(src/cuda/library.cmake)
include(src/cuda/interpose/library.cmake)
include(src/cli/command.cmake)
include(package/install.cmake)
if(WARPCHECK_TESTS)
  include(tests/unit/unit.cmake)
endif()
