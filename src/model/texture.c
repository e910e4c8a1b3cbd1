// A handle is a number that is never reused. It fits in 32 bits, as a GPU's does, but a variable is
// unlikely to hold it by accident.
#include "model/texture.h"

enum { FIRST_HANDLE = 0x5e000000 };

static Texture **textures;

const char *texture_last_refusal;

uint64_t texture_add(Texture *texture)
{
    arrput(textures, texture);
    return FIRST_HANDLE + arrlenu(textures) - 1;
}

Texture *texture_named(uint64_t handle)
{
    return handle - FIRST_HANDLE < arrlenu(textures) ? textures[handle - FIRST_HANDLE] : NULL;
}

void texture_excuse(uint64_t handle, Exemption excuse)
{
    const Texture *surface = texture_named(handle);
    if (!surface || !surface->is_surface || surface->is_destroyed)
        return;
    Allocation *array = allocation_at(surface->levels->address);
    if (array)
        array->written.excuse = excuse;
}
