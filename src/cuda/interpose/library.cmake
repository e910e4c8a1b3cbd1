# The interposer: the library in front of a real driver. It decodes kernels with the CPU engine,
# built at the lowest level, and shares the files of src/cuda that only translate arguments.
module_sources(interposer_sources cuda/interpose cuda/libraries)
foreach(shared driver/copy.c driver/launch.c driver/tensor_map.c elf_errors.c engine.c exports.S names.c script.c script_tensors.c)
  list(APPEND interposer_sources ${api_source}/${shared})
endforeach()
list(GET WARPCHECK_LEVELS 0 lowest_level)

add_library(interposer SHARED ${interposer_sources})
set_target_properties(interposer PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpcheck/gpu)
target_compile_definitions(interposer PRIVATE EXPORTED_NAMES=<cuda_driver_names.inc>
                           LIBRARY_ENGINE=gpu_engine)
target_link_libraries(interposer PRIVATE runtime gpu engine-${lowest_level})
target_link_options(interposer PRIVATE LINKER:--exclude-libs=ALL LINKER:-z,nodelete LINKER:-z,defs
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/runtime/process/nvrtc.map)
