# Takes lists from NVIDIA's headers, as files of macro calls in ${api_generated}:
#   cuda_names.inc      EXPORT(name) for every public call, sorted
#   cuda_driver_names.inc   those of them that are the driver's
#   cuda_versions.inc   VERSION(name, release) for each ABI that a driver call has had
#   cuda_errors.inc     ERROR(api, name)

# What `pattern` matches in a file, with each match rewritten as `replacement`.
function(collect result file pattern replacement)
  if(EXISTS ${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(TRANSFORM matches REPLACE "${pattern}" "${replacement}")
    set(${result} ${${result}} ${matches} PARENT_SCOPE)
  endif()
endfunction()

function(write_list file)
  list(JOIN ARGN "\n" text)
  file(CONFIGURE OUTPUT ${api_generated}/${file} CONTENT "${text}\n")
endfunction()

# Names that neither the headers nor entry_points.def have: per-thread forms of calls that CUDA 13's
# headers lack, and unsupported calls, most of which only CUDA 12's runtime has.
set(names
    __cudaLaunchKernel_ptsz cudaMemPrefetchAsync_ptsz_cuda12 cudaMemPrefetchAsync_v2_ptsz
    cudaStreamGetCaptureInfo_ptsz_cuda12 cudaStreamUpdateCaptureDependencies_ptsz_cuda12
    __cudaGetProcAddress __cudaRegisterHostVar __cudaRegisterUnifiedTable
    cudaLaunchCooperativeKernelMultiDevice cudaSetDoubleForDevice cudaSetDoubleForHost)
foreach(name cudaSignalExternalSemaphoresAsync_v2 cudaStreamGetCaptureInfo_v2
        cudaStreamGetCaptureInfo_v3 cudaStreamUpdateCaptureDependencies_v2
        cudaWaitExternalSemaphoresAsync_v2)
  list(APPEND names ${name} ${name}_ptsz)
endforeach()

set(call "_*cu[A-Za-z0-9_]+")
collect(names ${api_source}/entry_points.def "\n(CALL|BOTH|SAME)\\((${call})," "\\2")
collect(names ${api_source}/entry_points.def "\nBOTH\\(${call},[ \n]+(${call})," "\\1")
foreach(header cuda.h cudaEGL.h cudaGL.h cudaProfiler.h cudaVDPAU.h cuda_runtime_api.h
        cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h)
  set(header ${cuda_include}/${header})
  collect(names ${header} "CUDA(RT)?API +(${call}) *\\(" "\\2")
  collect(names ${header} "#define +${call} +(${call})" "\\1")
  collect(names ${header} "API_PT[DS][SZ]\\((${call})\\)" "\\1")
  collect(names ${header} "API_PTDS\\((${call})\\)" "\\1_ptds")
  collect(names ${header} "API_PTSZ\\((${call})\\)" "\\1_ptsz")
endforeach()
list(REMOVE_DUPLICATES names)
list(SORT names)
list(TRANSFORM names REPLACE ".+" "EXPORT(\\0)")
write_list(cuda_names.inc ${names})
list(FILTER names INCLUDE REGEX "\\(cu[A-Z]")
write_list(cuda_driver_names.inc ${names})

set(versions)
foreach(api cuda cudaEGL cudaGL cudaVDPAU)
  collect(versions ${cuda_include}/${api}Typedefs.h "\\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\\)"
          "VERSION(\\1, \\2)")
endforeach()
list(REMOVE_DUPLICATES versions)
write_list(cuda_versions.inc ${versions})

set(errors)
collect(errors ${cuda_include}/cuda.h "\n +(CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+) +=" "ERROR(DRIVER, \\1)")
collect(errors ${cuda_include}/driver_types.h "\n +(cudaSuccess|cudaError[A-Za-z0-9]+) *="
        "ERROR(RUNTIME, \\1)")
write_list(cuda_errors.inc ${errors})
