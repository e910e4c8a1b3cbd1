// Fatbins, plain and compressed, with PTX or cubins inside.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    extract(data, size, 80);
    extract(data, size, 50); // older than any entry, which changes the choice among them
    return 0;
}
