// Rewrites a library's symbol table, for dlsym and for what is bound later, and the slots that the
// loader has filled already.
#include "cuda/libraries/binding.h"

#include "cuda/libraries/stand_in.h"
#include "finding/channel.h"
#include "runtime/process/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

// movabs $entry, %r11; movq %r11, %xmm7; movabs $stand_in_enter, %r11; jmp *%r11
typedef struct __attribute__((packed)) {
    uint8_t load_entry[2];
    const LibraryEntry *entry;
    uint8_t pass_entry[5], load_target[2];
    void (*target)(void);
    uint8_t jump[3];
} Thunk;

typedef struct {
    const Elf64_Sym *symbol;
    uint64_t value;
} BoundSymbol;

typedef HASH_MAP(uint64_t, const Thunk *) Thunks; // by the real function's address

static void set_writable(const struct dl_phdr_info *object, const void *start, size_t size,
                         bool is_writable)
{
    uintptr_t page = (uintptr_t)start & -sysconf(_SC_PAGESIZE);
    int protection = PROT_READ;
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t first = object->dlpi_addr + part->p_vaddr, end = first + part->p_memsz;
        if (part->p_type == PT_LOAD && (uintptr_t)start >= first && (uintptr_t)start < end)
            protection |=
                (part->p_flags & PF_X ? PROT_EXEC : 0) | (part->p_flags & PF_W ? PROT_WRITE : 0);
        if (part->p_type == PT_GNU_RELRO && (uintptr_t)start >= first &&
            page < (end & -sysconf(_SC_PAGESIZE)))
            protection &= ~PROT_WRITE;
    }
    if (mprotect((void *)page, (uintptr_t)start + size - page,
                 protection | (is_writable ? PROT_WRITE : 0)) != 0)
        channel_refuse(NULL, "this system does not let warpcheck redirect the calls of %s",
                       object->dlpi_name);
}

// An entry of the object's dynamic section, in which the loader has made addresses absolute.
static uintptr_t dynamic_entry(const struct dl_phdr_info *object, Elf64_Sxword tag)
{
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        for (const Elf64_Dyn *entry = (void *)(object->dlpi_addr + part->p_vaddr);
             part->p_type == PT_DYNAMIC && part->p_flags & PF_W && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_ptr;
    return 0;
}

// --- A library's symbols

static size_t symbol_count(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    size_t count = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
            count = header.sh_size / sizeof(Elf64_Sym);
    elf_end(elf);
    close(file);
    return count;
}

// Returns one of those that it has changed.
static BoundSymbol bind_symbols(const struct dl_phdr_info *object, const CudaLibrary *library,
                                Thunks *bound)
{
    Elf64_Sym *symbols = (void *)dynamic_entry(object, DT_SYMTAB);
    const char *names = (void *)dynamic_entry(object, DT_STRTAB);
    size_t count = symbols ? symbol_count(object->dlpi_name) : 0;
    BoundSymbol last = {0};
    if (!count)
        return last;
    Thunk *thunks = must_map(count * sizeof *thunks);
    set_writable(object, symbols, count * sizeof *symbols, true);
    for (size_t i = 0; i < count; i++) {
        uintptr_t real = object->dlpi_addr + symbols[i].st_value;
        bool is_function =
            ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF;
        const LibraryEntry *entry =
            is_function ? stand_in_entry(library, names + symbols[i].st_name, (void (*)(void))real)
                        : NULL;
        if (!entry)
            continue;
        thunks[i] = (Thunk){{0x49, 0xbb},
                            entry,
                            {0x66, 0x49, 0x0f, 0x6e, 0xfb},
                            {0x49, 0xbb},
                            (void (*)(void))stand_in_enter,
                            {0x41, 0xff, 0xe3}};
        symbols[i].st_value = (uintptr_t)&thunks[i] - object->dlpi_addr;
        last = (BoundSymbol){&symbols[i], symbols[i].st_value};
        hmput(*bound, real, &thunks[i]);
    }
    set_writable(object, symbols, count * sizeof *symbols, false);
    mprotect(thunks, count * sizeof *thunks, PROT_READ | PROT_EXEC);
    return last;
}

// A library that is unloaded may come back at the same address, and is then not bound.
static int bind_library(struct dl_phdr_info *object, UNUSED size_t size, void *bound)
{
    static HASH_MAP(const void *, BoundSymbol) seen;
    const char *file = basename(object->dlpi_name);
    const CudaLibrary *library = stand_in_library(file);
    if (!library)
        return 0;
    const void *key = object->dlpi_phdr;
    BoundSymbol last = hmget(seen, key);
    if (hmgeti(seen, key) < 0 || (last.symbol && last.symbol->st_value != last.value)) {
        last = bind_symbols(object, library, bound);
        hmput(seen, key, last);
    }
    return 0;
}

// --- Its callers' slots

static void rebind_slots(const struct dl_phdr_info *object, const Elf64_Rela *first,
                         const Elf64_Rela *end, Thunks bound)
{
    for (const Elf64_Rela *relocation = first; relocation < end; relocation++) {
        uint32_t type = ELF64_R_TYPE(relocation->r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
            continue;
        void *slot = (void *)(object->dlpi_addr + relocation->r_offset);
        uint64_t target = 0;
        memcpy(&target, slot, sizeof target);
        const Thunk *thunk = hmget(bound, target);
        if (!thunk)
            continue;
        set_writable(object, slot, sizeof target, true);
        memcpy(slot, (void *)&thunk, sizeof target);
        set_writable(object, slot, sizeof target, false);
    }
}

static int rebind_caller(struct dl_phdr_info *object, UNUSED size_t size, void *bound)
{
    const Elf64_Rela *calls = (void *)dynamic_entry(object, DT_JMPREL),
                     *others = (void *)dynamic_entry(object, DT_RELA);
    if (calls)
        rebind_slots(object, calls, calls + dynamic_entry(object, DT_PLTRELSZ) / sizeof *calls,
                     bound);
    if (others)
        rebind_slots(object, others + dynamic_entry(object, DT_RELACOUNT),
                     others + dynamic_entry(object, DT_RELASZ) / sizeof *others, bound);
    return 0;
}

void binding_bind_new_libraries(void)
{
    int saved_errno = errno;
    Thunks bound = NULL;
    if (!channel_is_muted())
        dl_iterate_phdr(bind_library, (void *)&bound);
    if (bound)
        dl_iterate_phdr(rebind_caller, bound);
    hmfree(bound);
    errno = saved_errno;
}
