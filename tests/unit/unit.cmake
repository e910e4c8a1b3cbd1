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

add_unit_test(races engine-${unit_level} races/test_races.c races/generate.c races/model.c
              races/replay.c races/trace.c)
add_unit_test(clock engine-${unit_level} test_clock.c)
add_unit_test(written engine-${unit_level} test_written.c)
add_unit_test(parse ptx test_parse.c)
add_unit_test(image ptx test_image.c)
