// Host code is not instrumented, so its writes are seen by their effect: fresh memory is filled
// with a pattern, and a word that still holds the pattern has not been written.
#pragma once

#include "finding/finding.h"

// So many bytes of the pattern for an address lie in one piece at pattern_at().
enum { PATTERN_RUN = 256 };
const uint8_t *pattern_at(const uint8_t *address);

void pattern_fill(uint8_t *bytes, uint64_t size);
bool pattern_holds(const uint8_t *bytes, uint64_t size);

// The parts of a range of offsets from `base` that the host has not written, as an stb_ds array.
// It leaves out whatever may be data that equals the pattern by chance.
ByteRange *pattern_find_gaps(const uint8_t *base, ByteRange range);
