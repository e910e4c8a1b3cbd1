// The calls of cuBLAS that compute nothing: its handle, and its own ways to copy.
#include "cuda/libraries/stand_in.h"

// A vector is a matrix of one row. On a GPU the driver sees the copy itself.
static uint32_t copy(Arguments *arguments)
{
    if (stand_in_has_gpu())
        return stand_in_forward_openly(arguments);
    int64_t each = argument_size(arguments, "elemSize"), columns = argument_size(arguments, "cols"),
            rows = argument_exists(arguments, "rows") ? argument_size(arguments, "rows") : 1,
            from = argument_size(arguments, "lda"), to = argument_size(arguments, "ldb");
    if (rows < 0 || columns < 0 || each <= 0 || from < MAX(rows, 1) || to < MAX(rows, 1))
        return stand_in_refuse(
            arguments, arguments->entry->library->bad_value,
            rows == 1
                ? "a size is negative, or an increment is less than 1"
                : "a size is negative, or a leading dimension is less than the number of rows");
    bool uploads = strstr(arguments->entry->name, "Set"), is_packed = from == rows && to == rows;
    Transfer transfer = {
        .to = {argument_word(arguments, "B"), uploads ? SIDE_DEVICE : SIDE_HOST, to * each},
        .from = {argument_word(arguments, "A"), uploads ? SIDE_HOST : SIDE_DEVICE, from * each},
        .extent = {rows * each * (is_packed ? columns : 1), is_packed ? 1 : columns, 1},
        .pitched = !is_packed,
        .asynchronous = argument_exists(arguments, "stream"),
    };
    enum { MAPPING_ERROR = 11 };
    return engine->transfer(transfer, ARGUMENT_POINTER(struct CUstream_st, arguments, "stream"))
               ? MAPPING_ERROR
               : 0;
}

// The real library is asked without the handle, which it does not know.
static uint32_t get_version(Arguments *arguments)
{
    arguments->words[0] = stand_in_has_gpu() ? arguments->words[0] : 0;
    return stand_in_forward(arguments);
}

const LibraryCall BLAS_CHORES[] = {
    {"Create_v2", .parameters = "result", library_handle_create},
    {"Destroy_v2", .parameters = "handle", library_handle_destroy},
    {"SetStream_v2", .parameters = "handle stream", library_handle_set_stream},
    {"GetStream_v2", .parameters = "handle result", library_handle_get_stream},
    {"SetPointerMode_v2 SetMathMode SetAtomicsMode SetSmCountTarget SetEmulationStrategy",
     .parameters = "handle value", library_handle_set},
    {"GetPointerMode_v2 GetMathMode GetAtomicsMode GetSmCountTarget GetEmulationStrategy",
     .parameters = "handle result", library_handle_get},
    {"SetWorkspace_v2", .parameters = "handle", library_handle_accept},
    {"GetVersion_v2", .parameters = "handle result", get_version},
    {"SetVector GetVector", .parameters = "cols elemSize A lda B ldb", copy},
    {"SetVectorAsync GetVectorAsync", .parameters = "cols elemSize A lda B ldb stream", copy},
    {"SetMatrix GetMatrix", .parameters = "rows cols elemSize A lda B ldb", copy},
    {"SetMatrixAsync GetMatrixAsync", .parameters = "rows cols elemSize A lda B ldb stream", copy},
    {0},
};
