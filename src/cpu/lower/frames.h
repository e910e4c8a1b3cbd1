// Follows stack frames while the code is folded from top to bottom. -G code keeps its variables and
// the arguments of its calls in frames, and most of a template library's are never needed.
//
// A frame that is only accessed at known places becomes registers. A load gets the value that was
// stored, if that is known, unless the frame's address has gone where it cannot be followed.
// Each pass assumes the best. Where that proves wrong it learns, and the code is folded again.
#pragma once

#include "cpu/lower/code.h"

typedef struct Frames Frames;

// Frames are numbered from 1, as in `Kernel.frames` plus one. 0 is none.
typedef uint32_t FrameNumber;

// A value that is stored in a word of a frame.
typedef struct {
    Slot slot;             // that will always hold it; 0 if there is none
    FrameNumber points_to; // if it is the high word of an address
} Stored;

Frames *frames_new(Decoder *decoder);
void frames_free(Frames *frames);
void frames_begin_pass(Frames *frames);
// Whether the pass assumed nothing wrong. `is_used` is for each register of its code.
bool frames_end_pass(Frames *frames, const bool *is_used);

// For each operation in turn, before any of the calls below.
void frames_reach(Frames *frames, const Op *op);

// True if the frame is kept in registers, which are then new.
bool frames_open(Frames *frames, FrameNumber number);
// Where a word of an open frame is kept.
Slot frames_slot(const Frames *frames, FrameNumber number, uint32_t word);
// What the word surely holds; else 0, and it must be read into the register `result`.
Slot frames_load(Frames *frames, FrameNumber number, uint32_t word, Slot result);
void frames_store(Frames *frames, FrameNumber number, uint32_t word, Stored value);
// An access at a place that is known only when it runs.
void frames_access_anywhere(Frames *frames, FrameNumber number, bool writes);
// From now on any operation may read or write the frame. `number` may be 0.
void frames_expose(Frames *frames, FrameNumber number);
