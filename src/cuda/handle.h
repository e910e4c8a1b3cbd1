// The handles that the program holds. Each is the address of its object, and is looked up before
// use, so that a stale or invalid handle gives an error and not a crash.
#pragma once

#include "runtime/module.h"
#include "runtime/streams/stream.h"

typedef enum {
    HANDLE_CONTEXT,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,   // or library
    HANDLE_FUNCTION, // or kernel
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXECUTABLE,
    HANDLE_USER_OBJECT,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_POOL,
    HANDLE_LINK,
} HandleKind;

// The handle is valid until it or its context is destroyed. Returns `object`.
void *handle_add(HandleKind kind, void *object, const void *context);
void handle_destroy(void *handle);
Status handle_release(HandleKind kind, void *handle); // the same, for a handle that may be invalid
void handle_destroy_context(const void *context);

// The object, or NULL.
void *handle_get(HandleKind kind, const void *handle);
const void *handle_context(const void *handle);

// These also accept the default streams' handles, and the address of a kernel's host stub.
Stream *handle_stream(CUstream handle);
Function *handle_function(const void *handle);
