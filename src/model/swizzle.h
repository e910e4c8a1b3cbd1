// How tensor copies and warpgroup products permute the 16-byte chunks of shared memory. It is also
// compiled for the device.
#pragma once

#include "model/race/rule.h"

#include <stdint.h>

enum { CHUNK_BYTES = 16, SWIZZLE_LINE = 128 };

// `span` is 32, 64 or 128 bytes, or CHUNK_BYTES for no swizzle. The pattern begins `skew` lines
// past its natural boundary.
RULE uint32_t swizzled(uint32_t address, uint32_t span, uint32_t skew)
{
    return address ^ ((address / SWIZZLE_LINE - skew) * CHUNK_BYTES & (span - 1));
}
