// Searches the objects' segments. dladdr() would also search their symbols, and PyTorch has many.
#include "runtime/process/objects.h"

#include "base/base.h"

typedef struct {
    const void *address;
    const char *file;
} Search;

bool object_holds(const struct dl_phdr_info *object, const void *address)
{
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

static int search_object(struct dl_phdr_info *object, UNUSED size_t size, void *data)
{
    Search *search = data;
    search->file = object_holds(object, search->address) ? object->dlpi_name : NULL;
    return search->file != NULL;
}

const char *object_holding(const void *address)
{
    Search search = {address, NULL};
    dl_iterate_phdr(search_object, &search);
    return search.file;
}
