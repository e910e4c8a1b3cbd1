// What the device says about itself, as single attributes and as the runtime's structure.
#pragma once

#include "runtime/device.h"

// 0 for an attribute that the device lacks.
int attributes_value(const Device *device, CUdevice_attribute attribute);

// Fills the members of cudaDeviceProp that follow totalGlobalMem, as CUDA 12 or 13 lays them out.
void attributes_fill_properties(const Device *device, void *properties, int runtime_major);
