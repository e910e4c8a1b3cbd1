// Searches the objects' segments. dladdr() would also search their symbols, and PyTorch has many.
#include "runtime/process/objects.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

typedef struct {
    const void *address;
    struct dl_phdr_info found; // with no name if there is none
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
    if (object_holds(object, search->address))
        search->found = *object;
    return search->found.dlpi_name != NULL;
}

static struct dl_phdr_info find_object(const void *address)
{
    Search search = {.address = address};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

const char *object_holding(const void *address)
{
    return find_object(address).dlpi_name;
}

ByteRange object_extent(const void *address)
{
    struct dl_phdr_info object = find_object(address);
    ByteRange extent = {0, 0};
    for (int i = 0; i < object.dlpi_phnum; i++) {
        const Elf64_Phdr *part = &object.dlpi_phdr[i];
        uint64_t start = object.dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD)
            extent = (ByteRange){extent.end ? extent.start : start, start + part->p_memsz};
    }
    return extent;
}

// --- Their files

static const char *path_of(const struct dl_phdr_info *object)
{
    return *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
}

static Elf *map_file(const struct dl_phdr_info *object)
{
    int file = open(path_of(object), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    close(file);
    return elf;
}

LoadedObject object_open(const void *address)
{
    static HASH_MAP(uint64_t, Elf *) files;
    struct dl_phdr_info object = find_object(address);
    if (!object.dlpi_name)
        return (LoadedObject){0};
    // Once any library has been unloaded, its addresses may be another's.
    uint64_t key = hash_mix(object.dlpi_subs, (uintptr_t)object.dlpi_phdr);
    if (hmgeti(files, key) < 0)
        hmput(files, key, map_file(&object));
    return (LoadedObject){hmget(files, key), object.dlpi_addr, path_of(&object)};
}

bool object_has_section(Elf *elf, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name) == 0)
            return true;
    return false;
}

static int holds_kernels(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *data)
{
    if (starts_with(object->dlpi_name, "/lib") || starts_with(object->dlpi_name, "/usr/lib") ||
        object_holds(object, objects_hold_kernels))
        return false;
    Elf *elf = map_file(object);
    bool found = object_has_section(elf, ".nv_fatbin");
    elf_end(elf);
    return found;
}

bool objects_hold_kernels(void)
{
    return dl_iterate_phdr(holds_kernels, NULL);
}
