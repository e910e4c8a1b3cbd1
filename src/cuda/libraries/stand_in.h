// What the stand-ins for libraries share. A library is a table of calls, each with the names of its
// parameters as NVIDIA's documents give them, so a stand-in asks for an argument by its name.
//
// On the CPU a stand-in does the call's work. On a GPU it describes the work, and the real library
// does it.
#pragma once

#include "runtime/engine.h"

enum { REGISTER_WORDS = 6, STACK_WORDS = 22 };

typedef struct LibraryEntry LibraryEntry;

typedef struct {
    const LibraryEntry *entry;
    uint64_t words[REGISTER_WORDS + STACK_WORDS];
    double floats[2]; // as their registers hold them
} Arguments;

// Returns the library's status, in which 0 is success.
typedef uint32_t StandIn(Arguments *arguments);

// In `names`, which spaces separate, a `?` stands for each of the letters in `types`. Each name has
// a twin that ends with _64 and takes 64-bit sizes.
typedef struct {
    const char *names, *types, *parameters;
    StandIn *run;
    const void *data;
} LibraryCall;

typedef struct {
    uint32_t number;
    const char *name;
} LibraryStatus;

typedef struct {
    const char *title, *file, *prefix; // "cuBLAS", a pattern for its file, "cublas"
    const LibraryCall *calls[3];       // each table ends with a row that has no names
    LibraryStatus bad_handle, bad_value, failure;
} CudaLibrary;

struct LibraryEntry {
    const CudaLibrary *library;
    const LibraryCall *call; // NULL if there is no stand-in
    const char *name;        // as users write it, with no _v2
    char type;               // the letter in place of the `?`
    bool has_wide_sizes;
    void (*real)(void);
};

extern const LibraryCall BLAS_CALLS[], BLAS_CHORES[], BLAS_LT_CALLS[], FFT_CALLS[], RAND_CALLS[],
    SOLVER_CALLS[], BLAS_SOLVER_CALLS[], HANDLE_CALLS[], NCCL_CALLS[];

// --- For binding.c

const CudaLibrary *stand_in_library(const char *file); // or NULL
// NULL if the real function is to stay as it is.
const LibraryEntry *stand_in_entry(const CudaLibrary *library, const char *name,
                                   void (*real)(void));

typedef struct {
    uint64_t words[STACK_WORDS];
} StackWords;

// The entry comes in the last register for floats, which no call of these libraries uses.
uint64_t stand_in_enter(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, StackWords,
                        double, double, double, double, double, double, double, double);

// --- Arguments

// The position of a parameter, or -1 if the call has none of that name.
int argument_position(const Arguments *arguments, const char *name);
// Each is 0 if there is no such parameter.
uint64_t argument_word(const Arguments *arguments, const char *name);
int64_t argument_size(const Arguments *arguments, const char *name);

static inline bool argument_exists(const Arguments *arguments, const char *name)
{
    return argument_position(arguments, name) >= 0;
}

static inline int argument_int(const Arguments *arguments, const char *name)
{
    return (int)argument_word(arguments, name);
}

#define ARGUMENT_POINTER(Type, arguments, name) ((Type *)argument_word(arguments, name))

// --- Answering

static inline bool stand_in_has_gpu(void)
{
    return !engine->start;
}

// The real library's answer, to these arguments. After the second, its launches and copies count as
// those of any other caller.
StandIn stand_in_forward, stand_in_forward_openly;
// Each reports a call that the library refuses: one that it has, and one that it is going to.
void stand_in_report(const char *status, const char *reason);
uint32_t stand_in_refuse(Arguments *arguments, LibraryStatus status, const char *reason);
// For a use that has no stand-in: "with a vector of scales". It ends the run on the CPU.
uint32_t stand_in_lacks(Arguments *arguments, const char *how);

// A record of `size` bytes that begins with a Routine, for one item.
void *stand_in_new_routine(const Arguments *arguments, size_t size);
// A whole matrix. An operand on the host is read at once.
RoutineOperand *stand_in_add(Routine *routine, RoutineOperand operand);
// Issues the routine, and releases it.
uint32_t stand_in_submit(Arguments *arguments, Routine *routine, CUstream stream);

// --- Handles, in handles.c. The parameter is named `handle`.

typedef struct {
    const Device *device;
    HostCall made_by;
    CUstream stream;
    bool is_for_host;                     // a generator of cuRAND
    HASH_MAP(const char *, int) settings; // by name, such as "PointerMode"
    void *plan;                           // to free()
} LibraryHandle;

LibraryHandle *library_handle(const Arguments *arguments); // NULL if it is not valid
LibraryHandle *library_handle_numbered(const Arguments *arguments, uint64_t handle);
LibraryHandle *library_handle_add(const Arguments *arguments, uint64_t handle);
int library_handle_setting(LibraryHandle *handle, const char *name);
// Reports work with the call's handle, if it has one, on another device than the handle's own.
void library_handle_check_device(const Arguments *arguments, CUstream stream);
StandIn library_handle_refuse; // for a call that would work with an invalid one
StandIn library_handle_create, library_handle_destroy;
StandIn library_handle_set_stream, library_handle_get_stream, library_handle_set,
    library_handle_get;
StandIn library_handle_accept; // for a call that changes nothing on the CPU
