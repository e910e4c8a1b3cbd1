// Finds the runtime's functions with libelf. A function that is not redirected, in a stripped
// program for one, soon asks the driver for its private interface, and that ends the run.
#include "api/redirect.h"

#include "api/names.h"
#include "finding/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONGEST_NAME = 128 };

// movabs $target, %r11; jmp *%r11
typedef struct __attribute__((packed)) {
    uint8_t load[2];
    const void *target;
    uint8_t jump[3];
} Jump;

typedef struct {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
} SymbolTable;

typedef struct {
    const char *name;
    uintptr_t address;
} RuntimeFunction;

// The full table, or else that of the exports, which is enough for a shared runtime.
static SymbolTable symbol_table(Elf *elf)
{
    SymbolTable table = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header ||
            (header->sh_type != SHT_SYMTAB && (header->sh_type != SHT_DYNSYM || table.count)))
            continue;
        const Elf_Data *symbols = elf_getdata(section, NULL);
        const Elf_Data *names = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
        if (symbols && names && names->d_buf)
            table = (SymbolTable){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                                  names->d_size};
    }
    return table;
}

// A function that is shorter than the jump can take it if only padding follows.
static bool has_room(SymbolTable table, const Elf64_Sym *function)
{
    if (function->st_size >= sizeof(Jump))
        return true;
    bool padded = function->st_value % 16 == 0;
    for (size_t i = 0; padded && i < table.count; i++)
        padded = table.symbols[i].st_value - function->st_value - 1 >= sizeof(Jump) - 1;
    return padded;
}

// An stb_ds array of those whose names the runtime might have.
static RuntimeFunction *find_functions(SymbolTable table, uintptr_t base)
{
    static const char marker[] = "__cudaRegisterFatBinary";
    RuntimeFunction *functions = NULL;
    if (!table.count || !memmem(table.names, table.names_size, marker, sizeof marker))
        return NULL;
    for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= table.names_size)
            continue;
        const char *name = table.names + symbol->st_name;
        if ((starts_with(name, "cuda") || starts_with(name, "__cuda")) && has_room(table, symbol))
            arrput(functions, ((RuntimeFunction){name, base + symbol->st_value}));
    }
    return functions;
}

static bool defines(RuntimeFunction *functions, const char *name)
{
    FOR_EACH (function, functions)
        if (strcmp(function->name, name) == 0)
            return true;
    return false;
}

static void *target_for(const char *name, bool is_cuda_12)
{
    char old_name[LONGEST_NAME];
    snprintf(old_name, sizeof old_name, "%s_cuda12", name);
    return names_stub(names_find(is_cuda_12 && names_find(old_name) >= 0 ? old_name : name));
}

static void write_jumps(RuntimeFunction *functions, const char *path)
{
    bool is_cuda_12 = defines(functions, "cudaGetDeviceProperties_v2");
    if (!is_cuda_12 && defines(functions, "cudaThreadExit"))
        channel_refuse(NULL, "%s holds a CUDA runtime older than 12; build it with CUDA 12 or 13",
                       path);

    uintptr_t start = UINTPTR_MAX, end = 0;
    FOR_EACH (function, functions) {
        start = MIN(start, function->address & -sysconf(_SC_PAGESIZE));
        end = MAX(end, function->address + sizeof(Jump));
    }
    // The pages stay executable, for any thread that is running other code on them.
    if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        channel_refuse(NULL,
                       "this system does not let warpcheck redirect the CUDA runtime inside %s; "
                       "link it with `-cudart shared`",
                       path);
    FOR_EACH (function, functions) {
        Jump jump = {{0x49, 0xbb}, target_for(function->name, is_cuda_12), {0x41, 0xff, 0xe3}};
        if (jump.target)
            memcpy((void *)function->address, &jump, sizeof jump);
    }
    mprotect((void *)start, end - start, PROT_READ | PROT_EXEC);
}

static void redirect_object(const char *path, uintptr_t base)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    RuntimeFunction *functions = elf ? find_functions(symbol_table(elf), base) : NULL;
    if (defines(functions, "__cudaRegisterFatBinary"))
        write_jumps(functions, path);
    arrfree(functions);
    elf_end(elf);
    close(file);
}

static bool holds_address(const struct dl_phdr_info *object, const void *address)
{
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

// Objects come in the order of their loading, so the new ones are last, unless some were unloaded.
// The loader's lock is held meanwhile, and guards what is kept here.
static int visit(struct dl_phdr_info *object, size_t size, void *position)
{
    static size_t seen;
    static unsigned long long unloaded;
    (void)size;
    if (unloaded != object->dlpi_subs)
        seen = 0;
    unloaded = object->dlpi_subs;
    if ((*(size_t *)position)++ < seen)
        return 0;
    seen++;
    if (!holds_address(object, &seen))
        redirect_object(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe",
                        object->dlpi_addr);
    return 0;
}

void redirect_new_objects(void)
{
    int saved_errno = errno;
    size_t position = 0;
    dl_iterate_phdr(visit, &position);
    errno = saved_errno;
}
