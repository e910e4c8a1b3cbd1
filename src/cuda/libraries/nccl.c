// NCCL's communicators can be made on the CPU, so that a program gets as far as its first
// collective, which is refused by name.
#include "cuda/libraries/stand_in.h"

enum { UNIQUE_ID_BYTES = 128 };

static uint32_t succeed(UNUSED Arguments *arguments)
{
    return 0;
}

static uint32_t make_id(Arguments *arguments)
{
    memset(ARGUMENT_POINTER(void, arguments, "result"), 0, UNIQUE_ID_BYTES);
    return 0;
}

static uint32_t create_all(Arguments *arguments)
{
    Arguments one = *arguments;
    uint32_t status = 0;
    for (int i = 0; i < argument_int(arguments, "count") && !status;
         i++, one.words[0] += sizeof(void *))
        status = library_handle_create(&one);
    return status;
}

const LibraryCall NCCL_CALLS[] = {
    {"GetUniqueId", .parameters = "result", make_id},
    {"CommInitRank CommInitRankConfig", .parameters = "result", library_handle_create},
    {"CommInitAll", .parameters = "result count", create_all},
    {"CommFinalize", .parameters = "handle", library_handle_accept},
    {"CommDestroy CommAbort", .parameters = "handle", library_handle_destroy},
    {"GroupStart GroupEnd", .parameters = "", succeed},
    {0},
};
