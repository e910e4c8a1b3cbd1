# The GPU engine. nvcc makes PTX of its device half, which the library holds as strings.
set(gpu_source ${PROJECT_SOURCE_DIR}/src/gpu)
file(GLOB device_headers ${gpu_source}/device/*h)
list(APPEND device_headers src/model/race/rule.h src/model/touch.h src/model/swizzle.h
     src/model/tensor_map.h src/model/matrix_descriptor.h src/finding/strength.h)

function(embed_ptx name target holder)
  set(ptx ${PROJECT_BINARY_DIR}/generated/${name}_${target}.ptx)
  add_custom_command(OUTPUT ${ptx} VERBATIM
                     COMMAND ${WARPCHECK_CUDA_ROOT}/bin/nvcc -ptx -rdc=true -O3 -arch=compute_${target}
                             -I${PROJECT_SOURCE_DIR}/src ${gpu_source}/device/${name}.cu -o ${ptx}
                     DEPENDS ${gpu_source}/device/${name}.cu ${device_headers})
  string(TOUPPER WARPCHECK_${name}_PTX_${target} macro)
  set_property(SOURCE ${gpu_source}/${holder} APPEND PROPERTY OBJECT_DEPENDS ${ptx})
  set_property(SOURCE ${gpu_source}/${holder} APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${ptx}")
endfunction()

embed_ptx(device 75 instrument/library.c)
embed_ptx(device 90 instrument/library.c)
embed_ptx(summary 75 run/word_maps.c)

module_sources(gpu_sources gpu)
add_library(gpu STATIC ${gpu_sources})
target_link_libraries(gpu PUBLIC ir)
