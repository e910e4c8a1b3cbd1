// Loaded code. A module is parsed, linked and given its variables only when it is first used, since
// a program registers all of its code as it starts and may run little of it.
#pragma once

#include "model/launch.h"
#include "runtime/status.h"

// Separates the units of PTX in an image that cuLinkComplete made. An empty unit stands for an
// input that had no PTX.
#define MODULE_UNIT_SEPARATOR "\n\f\n"

typedef struct Module Module;
struct Device;

typedef struct {
    Module *module;
    const char *name;
    // Set by kernel_prepare():
    const PtxProgram *program;
    const PtxFunction *kernel;
    const KernelTraits *traits;
    uint64_t dynamic_shared_limit;
    int shared_carveout;
    uint32_t cluster[3]; // as in PtxFunction, or as its attributes have set it
    bool allows_large_clusters;
} Function;

// Of a module that a real driver has loaded, and whose variables are thus in place already.
typedef struct {
    uint32_t target; // of the device: 90 for sm_90
    // Gives the variable an address. False if the driver hides its own, so that this is a copy.
    bool (*locate)(void *owner, PtxVariable *variable);
    void (*read)(void *bytes, uint64_t address, size_t size);
    void (*write)(uint64_t address, const void *bytes, size_t size);
    void *owner;
} ModulePlacement;

// Images that are added must stay valid until the module is first used.
Module *module_new(ModulePlacement placement); // zero on the CPU
void module_add_image(Module *module, const void *image);
// A module of an image that the caller may free.
Status module_load(const void *image, size_t size, struct Device *device, Module **module);

// Code that no context owns has variables and function attributes of its own on each device, but
// for __managed__ variables. These give the module or the function as the current device has it.
Module *module_on_current_device(Module *module);
Function *module_function_on_current_device(Function *function);
// The device that it was loaded on, or is the copy for.
struct Device *module_device(const Module *module);

bool module_is_installed(const Module *module);

// The record for a kernel's name, without checking that there is such a kernel.
Function *module_function(Module *module, const char *name);
// NULL if there is none.
Function *module_find_function(Module *module, const char *name);
Allocation *module_find_variable(Module *module, const char *name);
Function **module_kernels(Module *module); // an stb_ds array to free
uint64_t module_constant_bytes(Module *module);

// Finds the function's PTX and sets `program` and `kernel`, or ends the run because it has none.
void module_resolve(Function *function);
bool module_try_to_resolve(Function *function);

// Tells the command, once, which of the user's files a unit of PTX came from.
void module_list_files(const PtxModule *unit);

// After a reset of the current device: variables and function attributes are as they were when it
// was loaded.
void module_reset(Module *module);
