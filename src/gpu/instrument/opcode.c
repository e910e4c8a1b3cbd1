// Opcodes stay text here, so that one which nobody knows can be passed along.
#include "gpu/instrument/opcode.h"

#include "ptx/ptx.h"

bool opcode_has(const char *opcode, const char *modifier)
{
    size_t length = strlen(modifier);
    for (const char *dot = opcode; (dot = strchr(dot, '.')); dot++)
        if (strncmp(dot + 1, modifier, length) == 0 && strchr(".:", dot[1 + length]))
            return true;
    return false;
}

bool opcode_is(const char *opcode, const char *names)
{
    size_t length = strcspn(opcode, ".");
    for (const char *name = names; name; name = strchr(name, ' '), name += name != NULL)
        if (strncmp(name, opcode, length) == 0 && strchr(" ", name[length]))
            return true;
    return false;
}

uint32_t opcode_element_bytes(const char *opcode)
{
    uint32_t bytes = 0;
    for (const char *dot = opcode; (dot = strchr(dot, '.')); dot++)
        bytes = ptx_type(dot + 1, strcspn(dot + 1, ".")).bytes ?: bytes;
    return bytes;
}

uint32_t opcode_elements(const char *opcode)
{
    return opcode_has(opcode, "v2")   ? 2
           : opcode_has(opcode, "v4") ? 4
           : opcode_has(opcode, "v8") ? 8
                                      : 1;
}
