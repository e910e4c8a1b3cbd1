// Reads the bytes of a debug section. Past their end, it gives zeros.
#pragma once

#include "base/base.h"

typedef struct {
    const uint8_t *at, *end;
} Reader;

// Consumes `bytes` bytes, and returns a reader of just those.
static inline Reader reader_take(Reader *reader, uint64_t bytes)
{
    Reader part = {reader->at, reader->at + MIN(bytes, (uint64_t)(reader->end - reader->at))};
    reader->at = part.end;
    return part;
}

static inline uint64_t reader_fixed(Reader *reader, size_t bytes)
{
    uint64_t value = 0;
    Reader part = reader_take(reader, bytes);
    memcpy(&value, part.at, part.end - part.at);
    return value;
}

// These two read LEB128.
static inline uint64_t reader_unsigned(Reader *reader)
{
    uint64_t value = 0;
    for (uint64_t shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = reader_fixed(reader, 1);
        value |= (byte & 0x7f) << shift % 64;
    }
    return value;
}

static inline int64_t reader_signed(Reader *reader)
{
    const uint8_t *start = reader->at;
    uint64_t value = reader_unsigned(reader), bits = 7 * (reader->at - start);
    bool is_negative = bits > 0 && bits < 64 && value >> (bits - 1);
    return (int64_t)(is_negative ? value | UINT64_MAX << bits : value);
}
