// What the hooks in python/ ask of the library. They get each service from cuGetProcAddress, so
// that the library exports CUDA's names alone; library.py has the other end.
#pragma once

typedef struct {
    const char *name;
    void *function;
} ScriptService;

extern const ScriptService script_tensor_services[]; // ends with a NULL name

// The service with a name such as "warpcheck.site", or NULL.
void *script_service(const char *name);

// The function that this thread has just looked up, for a front end that hides its handles.
void script_note_function(const void *handle);
