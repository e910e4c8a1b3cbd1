# The page's style is built into the command.
set(html_style ${CMAKE_CURRENT_LIST_DIR}/html.css)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/html.c PROPERTIES
                            OBJECT_DEPENDS ${html_style}
                            COMPILE_DEFINITIONS WARPCHECK_HTML_STYLE="${html_style}")
