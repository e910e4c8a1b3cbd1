// User objects: counted references to something of the program's, which graphs can hold.
#pragma once

#include "runtime/status.h"

typedef struct {
    CUuserObject object;
    uint64_t count;
} UserReference;

// The lists are stb_ds arrays.
void user_object_share(UserReference **to, const UserReference *from);
void user_object_release_all(UserReference *references);
