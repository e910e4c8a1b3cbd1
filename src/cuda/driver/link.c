// The driver's linker. Its output is an image that concatenates the PTX of its inputs. The real
// linking happens when that image is used.
#include "cuda/jit.h"

#include "cuda/api.h"
#include "cuda/handle.h"
#include "finding/channel.h"
#include "ptx/image.h"

typedef struct CUlinkState_st {
    char *image;
    bool lacks_ptx; // in some input
} Link;

void jit_answer_options(unsigned count, const CUjit_option *options, void **values)
{
    for (unsigned i = 0; options && values && i < count; i++) {
        CUjit_option option = options[i];
        if (option == CU_JIT_WALL_TIME)
            values[i] = NULL;
        if (option != CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES &&
            option != CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            continue;
        // A log buffer's option is numbered just below that of its size. The log stays empty.
        for (unsigned log = 0; log < count; log++)
            if (options[log] == option - 1 && values[log] && values[i])
                *(char *)values[log] = '\0';
        values[i] = NULL;
    }
}

CUresult api_cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values,
                             CUlinkState *link)
{
    jit_answer_options(count, options, values);
    return ANSWER(link, handle_add(HANDLE_LINK, NEW(Link), NULL));
}

static void append_unit(Link *link, const char *text)
{
    char *earlier = link->image;
    link->image = must_format("%s%s%s", earlier ?: "", earlier ? MODULE_UNIT_SEPARATOR : "", text);
    free(earlier);
}

// An input with no PTX is left out. A kernel that turns out to need it is refused then.
CUresult api_cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size,
                              UNUSED const char *name, unsigned count, CUjit_option *options,
                              void **values)
{
    if (!handle_get(HANDLE_LINK, link))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!data || size == 0 || type >= CU_JIT_NUM_INPUT_TYPES)
        return CUDA_ERROR_INVALID_VALUE;
    jit_answer_options(count, options, values);

    char *text = NULL;
    model_consider(data, size);
    ImageStatus status = image_extract_ptx(data, size, model_chosen()->target, &text);
    if (status == IMAGE_TOO_LARGE)
        channel_refuse(NULL, IMAGE_TOO_LARGE_MESSAGE);
    if (status == IMAGE_INVALID && type < CU_JIT_INPUT_OBJECT)
        return type == CU_JIT_INPUT_PTX ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE;
    link->lacks_ptx |= status != IMAGE_OK && status != IMAGE_EMPTY;
    if (status == IMAGE_OK) {
        append_unit(link, text);
        free(text);
    }
    return CUDA_SUCCESS;
}

CUresult api_cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path,
                              unsigned count, CUjit_option *options, void **values)
{
    size_t size = 0;
    char *bytes = path ? read_file(path, &size) : NULL;
    if (!bytes)
        return path ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
    Status status = api_cuLinkAddData_v2(link, type, bytes, size, path, count, options, values);
    free(bytes);
    return status;
}

CUresult api_cuLinkComplete(CUlinkState link, void **image, size_t *size)
{
    if (!handle_get(HANDLE_LINK, link))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!link->image && link->lacks_ptx)
        channel_refuse(finding_new_refusal(WAY_OUT_PTX, NULL),
                       "the program links only machine code with cuLinkComplete");
    if (!link->image)
        return CUDA_ERROR_INVALID_VALUE;
    if (link->lacks_ptx)
        append_unit(link, "");
    link->lacks_ptx = false;
    (void)ANSWER(image, link->image);
    (void)ANSWER(size, strlen(link->image) + 1);
    return CUDA_SUCCESS;
}

CUresult api_cuLinkDestroy(CUlinkState link)
{
    if (handle_release(HANDLE_LINK, link))
        return CUDA_ERROR_INVALID_HANDLE;
    free(link->image);
    free(link);
    return CUDA_SUCCESS;
}
