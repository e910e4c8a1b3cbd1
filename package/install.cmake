# What is installed. The build folder has the same layout, and nothing in either names the prefix.

install(TARGETS warpcheck DESTINATION bin COMPONENT warpcheck)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpcheck DESTINATION lib COMPONENT warpcheck
        PATTERN __pycache__ EXCLUDE)
install(FILES docs/warpcheck.1 DESTINATION share/man/man1 COMPONENT warpcheck)
install(FILES LICENSE package/NOTICE.md DESTINATION share/doc/warpcheck COMPONENT warpcheck)

# The command falls back on the toolkit that it was built with, through a link. One that was
# downloaded into the checkout is copied instead, to outlast it. A wheel has neither.
set(toolkit lib/warpcheck-toolkit)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${WARPCHECK_CUDA_ROOT} ${PROJECT_BINARY_DIR}/${toolkit} SYMBOLIC)

# An earlier link must go first, or the copy would be written through it.
install(CODE "file(REMOVE_RECURSE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${toolkit}\")"
        COMPONENT toolkit)
get_filename_component(checkout ${PROJECT_SOURCE_DIR} REALPATH)
string(FIND ${WARPCHECK_CUDA_ROOT} ${checkout}/ position)
if(position EQUAL 0)
  install(DIRECTORY ${WARPCHECK_CUDA_ROOT}/ DESTINATION ${toolkit} USE_SOURCE_PERMISSIONS
          COMPONENT toolkit MESSAGE_NEVER)
else()
  install(FILES ${PROJECT_BINARY_DIR}/${toolkit} DESTINATION lib COMPONENT toolkit)
endif()
