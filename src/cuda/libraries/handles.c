// Libraries' handles, with the stream and the settings of each. On the CPU they are made here.
#include "cuda/libraries/stand_in.h"

static HASH_MAP(uint64_t, LibraryHandle *) handles;

// A plan of cuFFT is an int, and any other handle a pointer.
static bool has_int_handles(const Arguments *arguments)
{
    return arguments->entry->library->calls[0] == FFT_CALLS;
}

static uint64_t key_of(const Arguments *arguments, uint64_t handle)
{
    return has_int_handles(arguments) ? (uint32_t)handle : handle;
}

LibraryHandle *library_handle_numbered(const Arguments *arguments, uint64_t handle)
{
    uint64_t key = key_of(arguments, handle);
    return hmget(handles, key);
}

LibraryHandle *library_handle(const Arguments *arguments)
{
    return library_handle_numbered(arguments, argument_word(arguments, "handle"));
}

LibraryHandle *library_handle_add(const Arguments *arguments, uint64_t handle)
{
    uint64_t key = key_of(arguments, handle);
    LibraryHandle *added =
        NEW_WITH(LibraryHandle, .device = device_current(), .made_by = call_site());
    hmput(handles, key, added);
    return added;
}

// With a GPU only the driver knows the current device.
void library_handle_check_device(const Arguments *arguments, CUstream stream)
{
    const LibraryHandle *handle =
        stand_in_has_gpu() || device_count() == 1 ? NULL : library_handle(arguments);
    if (!handle)
        return;
    const Stream *found = handle->device == device_current() ? engine->find_stream(stream) : NULL;
    const Device *used = found ? found->device : device_current();
    Finding *finding = used == handle->device
                           ? NULL
                           : call_refusal(CAUSE_OTHER_DEVICES_HANDLE, CUDA_ERROR_INVALID_HANDLE);
    if (!finding)
        return;
    finding->detail = finding_text(finding, arguments->entry->library->title);
    finding->facts.refused =
        (typeof(finding->facts.refused)){.given = handle->device->ordinal,
                                         .limit = used->ordinal,
                                         .expected = found ? finding_text(finding, "stream") : 0};
    finding_add_host(finding, ROLE_ALLOCATION, handle->made_by.stack, handle->made_by.name);
    call_send_refusal(finding);
}

uint32_t library_handle_refuse(Arguments *arguments)
{
    return stand_in_refuse(arguments, arguments->entry->library->bad_handle,
                           "its handle was never created, or has been destroyed");
}

uint32_t library_handle_create(Arguments *arguments)
{
    static uint64_t made;
    void *result = ARGUMENT_POINTER(void, arguments, "result");
    size_t bytes = has_int_handles(arguments) ? sizeof(int) : sizeof(void *);
    uint32_t status = stand_in_has_gpu() ? stand_in_forward(arguments)
                      : result           ? 0
                                         : arguments->entry->library->bad_value.number;
    if (status)
        return status;
    uint64_t handle = 0;
    if (stand_in_has_gpu())
        memcpy(&handle, result, bytes);
    else
        handle = has_int_handles(arguments) ? ++made : (uintptr_t)must_allocate(1); // never reused
    memcpy(result, &handle, bytes);
    library_handle_add(arguments, handle);
    return 0;
}

uint32_t library_handle_accept(Arguments *arguments)
{
    if (stand_in_has_gpu())
        return stand_in_forward(arguments);
    return library_handle(arguments) ? 0 : arguments->entry->library->bad_handle.number;
}

uint32_t library_handle_destroy(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    LibraryHandle *handle = library_handle(arguments);
    uint64_t key = key_of(arguments, argument_word(arguments, "handle"));
    if (handle) {
        (void)hmdel(handles, key);
        shfree(handle->settings);
        free(handle->plan);
        free(handle);
    }
    return status;
}

uint32_t library_handle_set_stream(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    if (!status && library_handle(arguments))
        library_handle(arguments)->stream =
            ARGUMENT_POINTER(struct CUstream_st, arguments, "stream");
    return status;
}

uint32_t library_handle_get_stream(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    if (!status && !stand_in_has_gpu())
        *ARGUMENT_POINTER(CUstream, arguments, "result") = library_handle(arguments)->stream;
    return status;
}

// "MathMode" for cublasSetMathMode and cublasGetMathMode.
static const char *setting_of(const Arguments *arguments)
{
    return (strstr(arguments->entry->name, "Set") ?: strstr(arguments->entry->name, "Get")) +
           strlen("Set");
}

int library_handle_setting(LibraryHandle *handle, const char *name)
{
    return handle->settings ? shget(handle->settings, name) : 0;
}

uint32_t library_handle_set(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    LibraryHandle *handle = library_handle(arguments);
    if (!status && handle)
        shput(handle->settings, setting_of(arguments), argument_int(arguments, "value"));
    return status;
}

uint32_t library_handle_get(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    if (!status && !stand_in_has_gpu())
        *ARGUMENT_POINTER(int, arguments, "result") =
            library_handle_setting(library_handle(arguments), setting_of(arguments));
    return status;
}

const LibraryCall HANDLE_CALLS[] = {
    {"Create", .parameters = "result", library_handle_create},
    {"Destroy", .parameters = "handle", library_handle_destroy},
    {"SetStream", .parameters = "handle stream", library_handle_set_stream},
    {"GetStream", .parameters = "handle result", library_handle_get_stream},
    {"SetPointerMode", .parameters = "handle value", library_handle_set},
    {"GetPointerMode", .parameters = "handle result", library_handle_get},
    {0},
};
