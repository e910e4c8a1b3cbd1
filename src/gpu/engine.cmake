# The GPU engine. nvcc makes PTX of its device half, which library.c holds as a string.
set(gpu_source ${PROJECT_SOURCE_DIR}/src/gpu)
set(device_ptx ${PROJECT_BINARY_DIR}/generated/device.ptx)

add_custom_command(OUTPUT ${device_ptx} VERBATIM
                   COMMAND ${WARPCHECK_CUDA_ROOT}/bin/nvcc -ptx -rdc=true -O3 -arch=compute_75
                           -I${PROJECT_SOURCE_DIR}/src ${gpu_source}/device/device.cu -o ${device_ptx}
                   DEPENDS ${gpu_source}/device/device.cu ${gpu_source}/device/protocol.h
                           src/model/race/rule.h
                           src/model/touch.h src/finding/strength.h)
set_source_files_properties(${gpu_source}/instrument/library.c PROPERTIES OBJECT_DEPENDS ${device_ptx}
                            COMPILE_DEFINITIONS WARPCHECK_DEVICE_PTX="${device_ptx}")

module_sources(gpu_sources gpu)
add_library(gpu STATIC ${gpu_sources})
target_link_libraries(gpu PUBLIC ir)
