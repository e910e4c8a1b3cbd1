// The differences between neighboring stamps repeat with the pattern of the accesses, which LZ4
// finds whatever its period.
#include "model/pool.h"
#include "model/race/shadow.h"

#include <lz4.h>

enum { PLANES = 2 * SIDE_COUNT };

typedef struct PackedPlanes {
    int sizes[PLANES]; // 0 for a plane that it lacks
    char bytes[];
} PackedPlanes;

static Stamp **plane_at(Shadow *shadow, int number)
{
    return &(number < SIDE_COUNT ? shadow->first : shadow->second)[number % SIDE_COUNT];
}

size_t shadow_bytes(const Shadow *shadow)
{
    size_t planes = 0;
    for (Side side = 0; side < SIDE_COUNT; side++)
        planes += (shadow->first[side] != NULL) + (shadow->second[side] != NULL);
    return planes * shadow_plane_bytes(shadow);
}

void shadow_pack(Shadow *shadow)
{
    size_t bytes = shadow_plane_bytes(shadow), room = LZ4_COMPRESSBOUND(bytes), used = 0;
    PackedPlanes *packed = pool_take_dirty(sizeof *packed + PLANES * room);
    Stamp *steps = pool_take_dirty(bytes);
    for (int number = 0; number < PLANES; number++) {
        Stamp *plane = *plane_at(shadow, number);
        packed->sizes[number] = 0;
        if (!plane)
            continue;
        steps[0] = plane[0];
        for (size_t cell = 1; cell < bytes / sizeof(Stamp); cell++)
            steps[cell] = plane[cell] - plane[cell - 1];
        used += packed->sizes[number] =
            LZ4_compress_default((char *)steps, packed->bytes + used, (int)bytes, (int)room);
        pool_give_back(plane, bytes);
        *plane_at(shadow, number) = NULL;
    }
    pool_give_back(steps, bytes);
    shadow->packed = must_copy(packed, sizeof *packed + used);
    pool_give_back(packed, sizeof *packed + PLANES * room);
}

void shadow_unpack(Shadow *shadow)
{
    size_t bytes = shadow_plane_bytes(shadow);
    const char *next = shadow->packed->bytes;
    for (int number = 0; number < PLANES; number++) {
        int size = shadow->packed->sizes[number];
        if (!size)
            continue;
        Stamp *plane = *plane_at(shadow, number) = pool_take_dirty(bytes);
        LZ4_decompress_safe(next, (char *)plane, size, (int)bytes);
        for (size_t cell = 1; cell < bytes / sizeof(Stamp); cell++)
            plane[cell] += plane[cell - 1];
        next += size;
    }
    free(shadow->packed);
    shadow->packed = NULL;
}
