// Both forms are made from attributes.def.
#include "cuda/attributes.h"

#include "model/race/stamp.h"

enum { CUDA_12_PROPERTIES_BYTES = 1032 };

typedef struct cudaDeviceProp Properties;

typedef struct {
    CUdevice_attribute attribute;
    size_t size, offset; // of the member; the offset is CUDA 13's, and 0 if that has none
} Row;

static const Row rows[] = {
#define MEMBER(member, name, value) \
    {CU_DEVICE_ATTRIBUTE_##name, sizeof((Properties *)0)->member, offsetof(Properties, member)},
#define ONLY_IN_12(name, value) {CU_DEVICE_ATTRIBUTE_##name, sizeof(int), 0},
#define NO_MEMBER(name, value)
#include "cuda/attributes.def"
#undef MEMBER
#undef ONLY_IN_12
#undef NO_MEMBER
};

int attributes_value(const Device *device, CUdevice_attribute attribute)
{
    const DeviceModel *model = model_settled();
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
#define MEMBER(member, name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value),
#define ONLY_IN_12(name, value) MEMBER(, name, value)
#define NO_MEMBER(name, value) MEMBER(, name, value)
#include "cuda/attributes.def"
    };
    return values[attribute];
}

void attributes_fill_properties(const Device *device, void *properties, int runtime_major)
{
    size_t next = rows[0].offset;
    size_t bytes = runtime_major == 12 ? CUDA_12_PROPERTIES_BYTES : sizeof(Properties);
    memset((char *)properties + next, 0, bytes - next);
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        size_t offset = runtime_major == 12 ? ROUND_UP(next, row->size) : row->offset;
        int64_t value = attributes_value(device, row->attribute);
        if (offset)
            memcpy((char *)properties + offset, &value, row->size);
        next = offset + row->size;
    }
}
