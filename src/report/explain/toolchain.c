// Compilers sign what they build: clang in the .comment section, and nvcc, whose host compiler may
// be clang too, with a section of its own.
#include "report/explain/toolchain.h"

#include "finding/library.h"
#include "report/source/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

static const char *built_program = "";

void toolchain_note_built(const char *program)
{
    built_program = symbols_file(program);
}

static Toolchain signed_in(Elf *elf)
{
    bool has_kernels = false, has_nvcc = false, has_clang = false;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) ?: "" : "";
        const Elf_Data *comment = strcmp(name, ".comment") == 0 ? elf_getdata(section, NULL) : NULL;
        has_kernels |= strcmp(name, ".nvFatBinSegment") == 0;
        has_nvcc |= strcmp(name, "__nv_module_id") == 0;
        has_clang |= comment && comment->d_buf &&
                     memmem(comment->d_buf, comment->d_size, "clang", strlen("clang"));
    }
    return !has_kernels             ? TOOLCHAIN_OTHER
           : has_clang && !has_nvcc ? TOOLCHAIN_CLANG
                                    : TOOLCHAIN_NVCC;
}

static Toolchain toolchain_of_object(const char *path)
{
    if (strcmp(path, built_program) == 0)
        return TOOLCHAIN_COMMAND;
    if (library_is_installed(path))
        return TOOLCHAIN_PACKAGE;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return TOOLCHAIN_OTHER;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    Toolchain toolchain = signed_in(elf);
    elf_end(elf);
    close(file);
    return toolchain;
}

Toolchain toolchain_of(const Incident *incident)
{
    const Spot *call = incident->launch;
    FOR_EACH (spot, incident->spots)
        call = call ?: spot->on_host ? spot : NULL;
    for (uint32_t i = 0; call && i < MIN(call->place->frame_count, FINDING_MAX_FRAMES); i++) {
        const Frame *frame = &call->place->frames[i];
        const char *object = finding_string(incident->record, frame->object);
        if (frame->file || frame->function)
            return TOOLCHAIN_SCRIPT;
        if (!starts_with(basename(object), "libcuda"))
            return toolchain_of_object(object);
    }
    return TOOLCHAIN_OTHER;
}
