# The library that enters a checked program, once for each level of vector instructions.

set(cuda_include ${WARPCHECK_CUDA_ROOT}/include)
if(EXISTS ${cuda_include}/cuda.h)
  file(STRINGS ${cuda_include}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()
if(NOT cuda_version GREATER_EQUAL 13000)
  message(FATAL_ERROR "warpcheck is built with the headers of CUDA 13, and ${cuda_include} has "
                      "none. Set WARPCHECK_CUDA_ROOT to a toolkit that does.")
endif()

set(api_source ${PROJECT_SOURCE_DIR}/src/cuda)
set(api_generated ${PROJECT_BINARY_DIR}/generated)
include(${api_source}/names.cmake)

module_sources(runtime_sources runtime)
add_library(runtime OBJECT ${runtime_sources})
target_include_directories(runtime SYSTEM PUBLIC ${cuda_include} ${api_generated})

module_sources(api_sources cuda)
list(FILTER api_sources EXCLUDE REGEX /src/cuda/interpose/)
add_library(api OBJECT ${api_sources} ${api_source}/exports.S)
target_compile_definitions(api PRIVATE EXPORTED_NAMES=<cuda_names.inc> EXPORTS_RUNTIME
                           LIBRARY_ENGINE=cpu_engine)
target_include_directories(api SYSTEM PRIVATE ${cuda_include} ${api_generated})

foreach(level ${WARPCHECK_LEVELS})
  set(folder ${PROJECT_BINARY_DIR}/lib/warpcheck/${level})
  add_library(cuda-${level} SHARED $<TARGET_OBJECTS:api>)
  set_target_properties(cuda-${level} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${api_source}/exports.map)
  target_link_libraries(cuda-${level} PRIVATE runtime gpu engine-${level} elf)
  target_link_options(cuda-${level} PRIVATE LINKER:--version-script=${api_source}/exports.map
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/runtime/process/nvrtc.map
                      LINKER:--exclude-libs=ALL LINKER:-z,nodelete)
  foreach(name libcudart.so libcudart.so.12 libcudart.so.13)
    add_custom_command(TARGET cuda-${level} POST_BUILD VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/${name})
  endforeach()
endforeach()
