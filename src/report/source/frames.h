// Reads a host function's variables from DWARF; see finding/frame_layout.h.
#pragma once

#include "finding/frame_layout.h"

// An stb_ds array, which is empty without debug information. One thread at a time may call it.
FrameSlot *frames_layout(const FrameQuestion *question);
