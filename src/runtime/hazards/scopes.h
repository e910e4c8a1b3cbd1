// Between launches on two devices, only atomics and fences of system scope synchronize.
#pragma once

#include "runtime/hazards/hand_over.h"

// For a touch that is no race within one device. True if it found an error.
bool scopes_check(const Footprint *footprint, const HandOvers *hand_overs, const Touch *touch);
