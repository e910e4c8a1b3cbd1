# The unit tests: one program each, run by ctest.
enable_testing()
list(GET WARPCHECK_LEVELS 0 unit_level)

function(add_unit_test name library)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
  add_executable(test-${name} ${ARGN})
  target_include_directories(test-${name} PRIVATE ${CMAKE_CURRENT_LIST_DIR})
  target_link_libraries(test-${name} PRIVATE ${library})
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  add_test(NAME ${name} COMMAND test-${name})
endfunction()

set(judges races/model.c races/replay.c)
add_unit_test(races engine-${unit_level} races/test_races.c races/generate.c races/trace.c ${judges})
add_unit_test(litmus engine-${unit_level} races/test_litmus.c ${judges})
add_unit_test(machine common test_machine.c)
add_unit_test(name common test_name.c)
add_unit_test(clock engine-${unit_level} test_clock.c)
add_unit_test(spans engine-${unit_level} test_spans.c ../../src/runtime/hazards/spans.c)
add_unit_test(written engine-${unit_level} test_written.c)
add_unit_test(affine engine-${unit_level} test_affine.c)
add_unit_test(parse ptx test_parse.c)
add_unit_test(limits ptx test_limits.c)
add_unit_test(image ptx test_image.c)
add_unit_test(embedded-runtime ptx test_embedded_runtime.c ../../src/cuda/runtime/embedded_runtime.c)

set(suppression_sources suppress.c phrase.c point.c source/source.c source/lexer_python.c)
list(TRANSFORM suppression_sources PREPEND ../../src/report/)
add_unit_test(suppress "common;jansson" test_suppress.c ${suppression_sources})

set(edit_sources phrase.c point.c edit/edit.c edit/layout.c edit/apply.c edit/change.c
                 format/patch.c source/excerpt.c source/source.c
                 source/lexer_python.c source/branches.c source/parser.c source/tree.c)
list(TRANSFORM edit_sources PREPEND ../../src/report/)
add_unit_test(edit "common;jansson" test_edit.c ${edit_sources})
