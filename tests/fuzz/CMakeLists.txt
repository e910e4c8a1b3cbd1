# The fuzzers are a project of their own, since they need clang. scripts/fuzz builds and runs them.
cmake_minimum_required(VERSION 3.18)
project(fuzzers LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(src ${PROJECT_SOURCE_DIR}/../../src)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O1 -g -Wall -Wextra -Wno-missing-field-initializers ${sanitizers}
                    -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/ignored.txt)
add_link_options(${sanitizers})
include_directories(${src})

file(GLOB readers CONFIGURE_DEPENDS ${src}/base/*.c ${src}/finding/*.c ${src}/ptx/*.c
     ${src}/cuda/runtime/embedded_runtime.c ${src}/report/point.c ${src}/report/suppress.c
     ${src}/report/source/source.c ${src}/report/source/lexer_python.c)
add_library(readers STATIC ${readers})
target_link_libraries(readers PUBLIC dl iberty zstd lz4 elf jansson)

foreach(name ptx fatbin elf suppressions)
  add_executable(fuzz-${name} ${name}.c)
  target_link_libraries(fuzz-${name} PRIVATE readers)
endforeach()
