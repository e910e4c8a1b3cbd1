# The system's libraries, each as a target of its own name. They are linked statically, so that an
# installation needs none of them, and so that a checked program never gets ours in place of its own.

option(WARPCHECK_STATIC "Link the system's libraries statically" ON)

set(missing)
function(system_library name header)
  if(WARPCHECK_STATIC)
    set(file lib${name}.a)
  else()
    set(file ${name})
  endif()
  # The build of OpenBLAS that starts no threads, where there are several.
  find_library(${file}_FILE ${file} PATH_SUFFIXES openblas-serial)
  find_path(${name}_INCLUDE ${header} PATH_SUFFIXES openblas-serial openblas)
  if(NOT ${file}_FILE OR NOT ${name}_INCLUDE)
    set(missing ${missing} lib${name} PARENT_SCOPE)
    return()
  endif()
  add_library(${name} UNKNOWN IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${${file}_FILE}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE}
                        INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

#              name    header                 what it calls
system_library(bz2     bzlib.h)
system_library(dw      elfutils/libdwfl.h     elf bz2 lzma z zstd)
system_library(elf     libelf.h               z zstd)
system_library(iberty  libiberty/demangle.h)
system_library(jansson jansson.h)
system_library(lz4     lz4.h)
system_library(lzma    lzma.h)
system_library(openblas openblas_config.h)
system_library(z       zlib.h)
system_library(zstd    zstd.h)

find_path(stb_INCLUDE stb/stb_ds.h)
if(NOT stb_INCLUDE)
  list(APPEND missing stb)
endif()

find_path(kissfft_INCLUDE kissfft/kissfft.hh)
if(NOT kissfft_INCLUDE)
  list(APPEND missing kissfft)
endif()

if(missing)
  file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/debian-packages packages)
  list(JOIN packages " " packages)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "warpcheck cannot be built without ${missing}. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${packages}\n"
                      "Where there are only shared libraries, configure with -DWARPCHECK_STATIC=OFF.")
endif()
