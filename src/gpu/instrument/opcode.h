// Questions about an opcode, such as "ld.shared.v2.f32".
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether a modifier such as "shared" is among those of an opcode, with or without a "::" part.
bool opcode_has(const char *opcode, const char *modifier);
// Whether its name, before any dot, is one of `names`, which are apart by spaces.
bool opcode_is(const char *opcode, const char *names);
// The bytes of one element of its type, and the number of those.
uint32_t opcode_element_bytes(const char *opcode);
uint32_t opcode_elements(const char *opcode);
