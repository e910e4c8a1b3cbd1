// ELF files, read both as a cubin with line tables and as a program with a CUDA runtime inside.
#include "cuda/runtime/embedded_runtime.h"
#include "fuzz.h"

static void find_runtime(const uint8_t *data, size_t size)
{
    enum { CODE_START = 0x1000, CODE_END = 0x100000 };
    static const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R, .p_vaddr = 0, .p_memsz = CODE_START},
        {PT_LOAD, PF_R | PF_X, .p_vaddr = CODE_START, .p_memsz = CODE_END - CODE_START},
    };
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)data, size);
    RuntimeFunction *functions = embedded_runtime_find(elf, segments, COUNT_OF(segments));
    FOR_EACH (function, functions) {
        REQUIRE(function->address >= CODE_START && function->address <= CODE_END - ROOM_FOR_JUMP);
        REQUIRE(function->name + strlen(function->name) < (const char *)data + size);
    }
    arrfree(functions);
    elf_end(elf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    extract(data, size, 80);
    find_runtime(data, size);
    return 0;
}
