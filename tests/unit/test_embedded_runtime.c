// A symbol table that is damaged, or is not that of what was loaded, must lead to no stray jump.
#include "cuda/runtime/embedded_runtime.h"
#include "unit.h"

#define NAMES "\0__cudaRegisterFatBinary\0cudaMalloc"

enum { CODE = 0x1000, DATA = 0x2000, PAGE = 0x1000 };

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    Elf64_Sym marker, allocator;
    char names[sizeof NAMES];
} Program;

static Program program_with(uint64_t marker, uint64_t allocator)
{
    enum { FUNCTION = ELF64_ST_INFO(STB_LOCAL, STT_FUNC) };
    return (Program){
        {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_shoff = offsetof(Program, sections),
         .e_shentsize = sizeof(Elf64_Shdr),
         .e_shnum = 3},
        {[1] = {.sh_type = SHT_SYMTAB,
                .sh_offset = offsetof(Program, marker),
                .sh_size = 2 * sizeof(Elf64_Sym),
                .sh_link = 2},
         [2] = {.sh_type = SHT_STRTAB,
                .sh_offset = offsetof(Program, names),
                .sh_size = sizeof NAMES}},
        {1, FUNCTION, .st_shndx = 1, .st_value = marker, .st_size = 16},
        {sizeof NAMES - sizeof "cudaMalloc", FUNCTION, .st_shndx = 1, .st_value = allocator,
         .st_size = 16},
        NAMES,
    };
}

static ptrdiff_t functions_found(Program program)
{
    static const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R | PF_X, .p_vaddr = CODE, .p_memsz = PAGE},
        {PT_LOAD, PF_R | PF_W, .p_vaddr = DATA, .p_memsz = PAGE},
    };
    Elf *elf = elf_memory((char *)&program, sizeof program);
    RuntimeFunction *functions = embedded_runtime_find(elf, segments, COUNT_OF(segments));
    ptrdiff_t count = arrlen(functions);
    arrfree(functions);
    elf_end(elf);
    return count;
}

int main(void)
{
    elf_version(EV_CURRENT);
    EXPECT(functions_found(program_with(CODE, DATA - ROOM_FOR_JUMP)) == 2);
    EXPECT(functions_found(program_with(CODE, DATA - ROOM_FOR_JUMP + 1)) == 1);
    EXPECT(functions_found(program_with(CODE, DATA)) == 1);
    EXPECT(functions_found(program_with(CODE, UINT64_MAX)) == 1);
    EXPECT(functions_found(program_with(DATA, CODE)) == 0);

    Program unended = program_with(CODE, CODE + 16), unlinked = unended;
    unended.sections[2].sh_size--;
    EXPECT(functions_found(unended) == 0);
    unlinked.sections[1].sh_link = 3;
    EXPECT(functions_found(unlinked) == 0);
    return EXIT_SUCCESS;
}
