# One shared object for all levels, since OpenBLAS picks its own code for the processor.
add_library(numerics SHARED ${CMAKE_CURRENT_LIST_DIR}/routines.c ${CMAKE_CURRENT_LIST_DIR}/transform.cpp)
set_target_properties(numerics PROPERTIES OUTPUT_NAME warpcheck-numerics CXX_STANDARD 17
                      CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpcheck)
target_compile_options(numerics PRIVATE -O2)
target_link_libraries(numerics PRIVATE openblas m pthread)
target_link_options(numerics PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs=ALL
                    LINKER:-z,defs LINKER:--strip-all)
