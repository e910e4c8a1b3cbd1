# The command. It reads symbols and writes JSON, so that the checked program need not.
module_sources(command_sources cli report)
add_executable(warpcheck ${command_sources})
target_link_libraries(warpcheck PRIVATE common dw elf jansson)
target_compile_definitions(warpcheck PRIVATE WARPCHECK_VERSION="${PROJECT_VERSION}")
set(findings_page ${PROJECT_SOURCE_DIR}/docs/findings.md)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/report/manual.c PROPERTIES
                            OBJECT_DEPENDS ${findings_page}
                            COMPILE_DEFINITIONS WARPCHECK_FINDINGS_PAGE="${findings_page}")
include(src/report/format/html.cmake)
set_target_properties(warpcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The hooks for Python lie beside the library, where the command points PYTHONPATH.
file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/*.py)
foreach(hook ${hooks})
  configure_file(${hook} lib/warpcheck/${hook} COPYONLY)
endforeach()
