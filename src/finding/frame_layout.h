// Where a host function keeps its variables. Only the command can read DWARF, so a checked process
// asks it: it sends a FrameQuestion to this socket in the channel's folder, and reads FrameSlots
// until the socket is closed.
#pragma once

#include "base/base.h"

#include <limits.h>

#define FRAME_SOCKET "frames"

enum { FRAME_NAME_BYTES = 128, FRAME_MOST_BOUNDS = 3, FRAME_PATIENCE_SECONDS = 10 };

typedef struct {
    char object[PATH_MAX];
    uint64_t address; // as in the object's ELF file, and inside a calling instruction
} FrameQuestion;

// By their DWARF numbers. A call preserves only some: a bit for each.
enum { FRAME_REGISTERS = 16, FRAME_RSP = 7, FRAME_PRESERVED = 0xf0c8 };

// A register's anchor is FRAME_REGISTER plus its number.
typedef enum { FRAME_NOWHERE, FRAME_END, FRAME_REGISTER } FrameAnchor;

// An address in the frame, or the word that is stored there.
typedef struct {
    FrameAnchor anchor;
    int64_t offset;
    bool is_loaded;
} FrameValue;

typedef struct {
    char name[FRAME_NAME_BYTES];
    FrameValue address;
    uint64_t size; // 0 for a variable-length array whose size or address the optimizer has lost
    FrameValue bounds[FRAME_MOST_BOUNDS]; // of a variable-length array: last indices, for `size`
    bool is_alive;                        // it is in scope at the call, and declared before it
} FrameSlot;
