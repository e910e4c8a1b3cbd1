# The GPU engine. nvcc makes PTX of its device half for two targets, which library.c holds as strings.
set(gpu_source ${PROJECT_SOURCE_DIR}/src/gpu)
file(GLOB device_headers ${gpu_source}/device/*h)
list(APPEND device_headers src/model/race/rule.h src/model/touch.h src/model/swizzle.h
     src/model/tensor_map.h src/model/matrix_descriptor.h src/finding/strength.h)

foreach(target 75 90)
  set(ptx ${PROJECT_BINARY_DIR}/generated/device_${target}.ptx)
  add_custom_command(OUTPUT ${ptx} VERBATIM
                     COMMAND ${WARPCHECK_CUDA_ROOT}/bin/nvcc -ptx -rdc=true -O3 -arch=compute_${target}
                             -I${PROJECT_SOURCE_DIR}/src ${gpu_source}/device/device.cu -o ${ptx}
                     DEPENDS ${gpu_source}/device/device.cu ${device_headers})
  set_property(SOURCE ${gpu_source}/instrument/library.c APPEND PROPERTY OBJECT_DEPENDS ${ptx})
  set_property(SOURCE ${gpu_source}/instrument/library.c APPEND PROPERTY COMPILE_DEFINITIONS
               WARPCHECK_DEVICE_PTX_${target}="${ptx}")
endforeach()

module_sources(gpu_sources gpu)
add_library(gpu STATIC ${gpu_sources})
target_link_libraries(gpu PUBLIC ir)
