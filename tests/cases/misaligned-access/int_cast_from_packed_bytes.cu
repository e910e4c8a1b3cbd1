// expect: misaligned-access
// Records of five bytes hold an int after a tag, and it is read through a cast.
#include "../case.h"

const int RECORDS = 64, RECORD_BYTES = 5;

__global__ void unpack(const char *records, int *out)
{
    const char *field = records + threadIdx.x * RECORD_BYTES + 1;
#ifdef FIXED
    memcpy(&out[threadIdx.x], field, sizeof(int));
#else
    out[threadIdx.x] = *(const int *)field; // <- here
#endif
}

int main()
{
    std::vector<char> records(RECORDS * RECORD_BYTES);
    for (int i = 0; i < RECORDS; i++)
        records[i * RECORD_BYTES + 1] = i;
    int *out = device_unwritten<int>(RECORDS);
    unpack<<<1, RECORDS>>>(to_device(records), out);
    return verdict(holds(out, RECORDS, [](int i) { return i; }));
}
