// SSE, AVX and AVX-512 share their opcodes, and differ in how they spell the prefix and the length.
#include "runtime/host/x86.h"

typedef enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 } Prefix; // as VEX numbers them

enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, ESCAPE = 0x0f, REX = 0x40, REX_W = 0x48, XMM = 16 };

static uint32_t vector_size(uint8_t opcode, Prefix prefix, uint32_t length)
{
    switch (opcode) {
    case 0x6f: // movdqa, movdqu
    case 0x7f:
        return prefix == PREFIX_NONE ? sizeof(uint64_t) : length;
    case 0x10: // movups, movss and the like
    case 0x11:
    case 0x28: // movaps
    case 0x29:
    case 0x58: // add, multiply
    case 0x59:
    case 0x5c ... 0x5f: // subtract, min, divide, max
        return prefix == PREFIX_F3 ? sizeof(float) : prefix == PREFIX_F2 ? sizeof(double) : length;
    default:
        return 1;
    }
}

uint32_t x86_access_size(const void *instruction)
{
    const uint8_t *code = instruction;
    if (code[0] == VEX2)
        return vector_size(code[2], code[1] & 3, XMM << (code[1] >> 2 & 1));
    if (code[0] == VEX3 && (code[1] & 0x1f) == 1)
        return vector_size(code[3], code[2] & 3, XMM << (code[2] >> 2 & 1));
    if (code[0] == EVEX && (code[1] & 7) == 1 && !(code[3] & 0x17)) // no mask and no broadcast
        return vector_size(code[4], code[2] & 3, XMM << (code[3] >> 5 & 3));

    Prefix prefix = code[0] == 0x66   ? PREFIX_66
                    : code[0] == 0xf3 ? PREFIX_F3
                    : code[0] == 0xf2 ? PREFIX_F2
                                      : PREFIX_NONE;
    code += prefix != PREFIX_NONE;
    bool is_wide = (code[0] & 0xf8) == REX_W;
    code += (code[0] & 0xf0) == REX;
    if (code[0] == ESCAPE)
        return vector_size(code[1], prefix, XMM);
    return is_wide && (code[0] == 0x89 || code[0] == 0x8b) ? sizeof(uint64_t) : 1; // mov
}
