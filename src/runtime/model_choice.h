// Which model the CPU engine's devices are: the one that --arch names, or else the one that the
// program's code was built for. Code that is loaded later can change the choice, but only until the
// program has been told about the device.
#pragma once

#include "model/device_model.h"

const DeviceModel *model_chosen(void);
// The same, for an answer that the program may act on. The choice then stands.
const DeviceModel *model_settled(void);

// Takes account of an image of the user's, before its PTX is looked for. See ptx/image.h for
// `size`. Registration calls this, so it needs neither the call lock nor the channel.
void model_consider(const void *image, size_t size);
