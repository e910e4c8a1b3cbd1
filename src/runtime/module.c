// From images to a linked program whose variables have addresses and initial values.
#include "runtime/module.h"

#include "finding/channel.h"
#include "finding/kernel_files.h"
#include "finding/name.h"
#include "ptx/image.h"
#include "ptx/requirements.h"
#include "runtime/device_runtime.h"
#include "runtime/memory.h"
#include "runtime/process/objects.h"

struct Module {
    uint64_t constant_bytes, variables_counted;
    const void **images; // not yet looked at
    char **texts;        // not yet parsed
    bool lacks_ptx;      // in some image
    bool is_installed;   // on the CPU: some image is a package's or the system's
    ModulePlacement placement;
    PtxProgram *program;
    PtxVariable **variables; // those that the module allocated itself
    HASH_MAP(char *, Function *) functions;

    Device *device; // NULL if no context owns it; it is then device 0's, and has copies for others
    Module *original; // of such a copy
    Module *copies[MOST_DEVICES];
    size_t
        managed_count; // of a copy: how many of the original's __managed__ variables it has taken
};

Module *module_new(ModulePlacement placement)
{
    Module *module = NEW_WITH(Module, .placement = placement);
    sh_new_arena(module->functions);
    return module;
}

// An installed library registers hundreds of images in a row.
static bool is_installed(const void *image)
{
    static _Thread_local ByteRange library;
    if ((uintptr_t)image >= library.start && (uintptr_t)image < library.end)
        return true;
    const char *file = object_holding(image);
    if (!file || !*file || !library_is_installed(file))
        return false;
    library = object_extent(image);
    return true;
}

void module_add_image(Module *module, const void *image)
{
    const void **parts = image_parts(image);
    bool has_say = !module->placement.target && !is_installed(image);
    module->is_installed |= !module->placement.target && !has_say;
    FOR_EACH (part, parts) {
        arrput(module->images, *part);
        if (has_say)
            model_consider(*part, IMAGE_SIZE_UNKNOWN);
    }
    arrfree(parts);
}

static ImageStatus extract(Module *module, const void *image, size_t size)
{
    char *text = NULL;
    ImageStatus status =
        image_extract_ptx(image, size, module->placement.target ?: model_chosen()->target, &text);
    if (status == IMAGE_TOO_LARGE)
        channel_refuse(NULL, IMAGE_TOO_LARGE_MESSAGE);
    if (status == IMAGE_OK)
        arrput(module->texts, text);
    module->lacks_ptx |= status == IMAGE_WITHOUT_PTX || status == IMAGE_INVALID;
    return status;
}

Status module_load(const void *image, size_t size, Device *device, Module **module)
{
    Module found = {0};
    model_consider(image, size);
    if (extract(&found, image, size) == IMAGE_INVALID)
        return CUDA_ERROR_INVALID_IMAGE;
    *module = module_new((ModulePlacement){0});
    (*module)->device = device;
    (*module)->texts = found.texts;
    (*module)->lacks_ptx = found.lacks_ptx;
    return CUDA_SUCCESS;
}

// --- Devices

Device *module_device(const Module *module)
{
    return module->device ?: device_at(0);
}

Module *module_on_current_device(Module *module)
{
    Device *device = device_current();
    module = module->original ?: module;
    if (module->device || device == module_device(module))
        return module;
    Module **copy = &module->copies[device->ordinal];
    if (!*copy) {
        *copy = module_new(module->placement);
        (*copy)->device = device;
        (*copy)->original = module;
    }
    return *copy;
}

bool module_is_installed(const Module *module)
{
    return (module->original ?: module)->is_installed;
}

Function *module_function_on_current_device(Function *function)
{
    Module *module = module_on_current_device(function->module);
    return module == function->module ? function : module_function(module, function->name);
}

// --- Variables

static const PtxProgram *program_of(Module *module);

// A copy meets its variables in the same order as the original.
static uint64_t next_managed_address(Module *copy)
{
    size_t earlier = copy->managed_count++;
    program_of(copy->original);
    FOR_EACH (variable, copy->original->variables)
        if ((*variable)->managed && earlier-- == 0)
            return (*variable)->address;
    return 0;
}

static bool is_in_device_memory(const PtxVariable *variable)
{
    return variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST;
}

// Makes a function pointer have the same value in a rewritten kernel as in the driver's own code.
static void take_function_addresses(const Module *module, const PtxVariable *table)
{
    FOR_EACH (relocation, table->relocations) {
        PtxFunction *function =
            ptx_resolve(module->program, table->module, relocation->symbol).function;
        if (function && relocation->size == sizeof function->address)
            module->placement.read(&function->address, table->address + relocation->offset,
                                   relocation->size);
    }
}

static void allocate(Module *module, PtxVariable *variable)
{
    if (variable->address || !is_in_device_memory(variable) || variable->linkage == PTX_EXTERN)
        return;
    if (module->placement.locate) {
        if (module->placement.locate(module->placement.owner, variable))
            take_function_addresses(module, variable);
        else if (variable->address)
            arrput(module->variables, variable);
        return;
    }
    if (module->original && variable->managed) {
        variable->address = next_managed_address(module);
        return;
    }
    ON_DEVICE(module_device(module));
    const Allocation *allocation = memory_allocate_variable(variable);
    if (!allocation)
        channel_refuse(NULL, "there is no room for the device variable %s; try a smaller one",
                       variable->name);
    variable->address = allocation->address;
    arrput(module->variables, variable);
}

// Declarations and weak copies take the address of the definition that they stand for.
static void allocate_unit(Module *module, const PtxModule *unit)
{
    FOR_EACH (variable, unit->variables) {
        PtxVariable *definition = ptx_resolve(module->program, unit, (*variable)->name).variable;
        if (definition) {
            allocate(module, definition);
            (*variable)->address = definition->address;
        }
    }
    FOR_EACH (function, unit->functions)
        FOR_EACH (variable, (*function)->variables)
            allocate(module, *variable);
}

static uint64_t address_of(const Module *module, const PtxVariable *holder, const char *name)
{
    PtxSymbol symbol = ptx_resolve(module->program, holder->module, name);
    if (symbol.variable)
        return symbol.variable->address;
    if (!symbol.function)
        channel_refuse(NULL, "the device variable %s holds the address of %s, which is not defined",
                       holder->name, name);
    return symbol.function->address;
}

static void initialize(const Module *module, const PtxVariable *variable)
{
    uint8_t *data = module->placement.write ? must_allocate(variable->size)
                                            : allocation_at(variable->address)->data;
    if (variable->initial)
        memcpy(data, variable->initial, MIN(arrlenu(variable->initial), variable->size));
    FOR_EACH (relocation, variable->relocations) {
        uint64_t value = address_of(module, variable, relocation->symbol) + relocation->addend;
        value >>= relocation->shift;
        if (relocation->offset + relocation->size <= variable->size)
            memcpy(data + relocation->offset, &value, MIN(relocation->size, sizeof value));
    }
    if (module->placement.write) {
        module->placement.write(variable->address, data, variable->size);
        free(data);
    }
}

void module_reset(Module *module)
{
    module = module_on_current_device(module);
    FOR_EACH (variable, module->variables) {
        Allocation *allocation = allocation_at((*variable)->address);
        memset(allocation->data, 0, allocation->size);
        written_mark(&allocation->written, 0, allocation->size);
        initialize(module, *variable);
    }
    for (ptrdiff_t i = 0; i < shlen(module->functions); i++)
        module->functions[i].value->traits = NULL;
}

// --- Parsing and linking

static void parse_units(Module *module, const char *text, PtxModule ***units)
{
    for (const char *end = text; end; text = end ? end + strlen(MODULE_UNIT_SEPARATOR) : NULL) {
        end = strstr(text, MODULE_UNIT_SEPARATOR);
        size_t length = end ? (size_t)(end - text) : strlen(text);
        if (length == 0) {
            module->lacks_ptx = true;
            continue;
        }
        char *error = NULL;
        PtxModule *unit = ptx_parse(text, length, &error);
        if (!unit)
            channel_refuse(NULL, "the program's PTX could not be read: %s", error);
        arrput(*units, unit);
    }
}

static bool calls_device_runtime(PtxModule **units)
{
    FOR_EACH (unit, units)
        FOR_EACH (function, (*unit)->functions)
            if (!(*function)->has_body && starts_with((*function)->name, DEVICE_RUNTIME_PREFIX))
                return true;
    return false;
}

static const PtxProgram *program_of(Module *module)
{
    if (module->program)
        return module->program;
    Module *source = module->original ?: module;
    FOR_EACH (image, source->images)
        extract(source, *image, IMAGE_SIZE_UNKNOWN);
    arrfree(source->images);
    module->lacks_ptx = source->lacks_ptx;

    PtxModule **units = NULL;
    FOR_EACH (text, source->texts)
        parse_units(module, *text, &units);
    if (source->device || device_count() == 1) { // else a copy may need them
        FOR_EACH (text, source->texts)           // only now, since a test may go on from a refusal
            free(*text);
        arrfree(source->texts);
    }
    if (calls_device_runtime(units))
        parse_units(module, DEVICE_RUNTIME_PTX, &units);

    module->program = ptx_link(units, arrlenu(units));
    FOR_EACH (unit, units)
        allocate_unit(module, *unit);
    FOR_EACH (variable, module->variables)
        initialize(module, *variable);
    arrfree(units);
    return module->program;
}

// --- Looking things up

static _Noreturn void refuse_without_ptx(const char *sort, const char *name)
{
    channel_refuse(finding_new_refusal(WAY_OUT_PTX, NULL),
                   "the %s %s has no PTX, only machine code", sort, name);
}

static const PtxFunction *find_kernel(Module *module, const char *name)
{
    const PtxFunction *function = ptx_resolve(program_of(module), NULL, name).function;
    return function && function->is_kernel && function->has_body ? function : NULL;
}

Function *module_function(Module *module, const char *name)
{
    ptrdiff_t index = shgeti(module->functions, name);
    if (index < 0) {
        index = shputi(module->functions, name, NEW_WITH(Function, .module = module));
        module->functions[index].value->name = module->functions[index].key;
    }
    return module->functions[index].value;
}

// If some code has no PTX, any name is found, so that only using that kernel is refused.
Function *module_find_function(Module *module, const char *name)
{
    return find_kernel(module, name) || module->lacks_ptx ? module_function(module, name) : NULL;
}

bool module_try_to_resolve(Function *function)
{
    function->program = program_of(function->module);
    function->kernel = find_kernel(function->module, function->name);
    return function->kernel;
}

void module_resolve(Function *function)
{
    if (!module_try_to_resolve(function))
        refuse_without_ptx("kernel", name_plain(function->name));
}

Allocation *module_find_variable(Module *module, const char *name)
{
    module = module_on_current_device(module);
    const PtxVariable *variable = ptx_resolve(program_of(module), NULL, name).variable;
    if (variable && variable->address)
        return allocation_at(variable->address);
    if (module->lacks_ptx)
        refuse_without_ptx("code that defines", name);
    return NULL;
}

Function **module_kernels(Module *module)
{
    Function **kernels = NULL;
    FOR_EACH (unit, program_of(module)->modules)
        FOR_EACH (function, (*unit)->functions)
            if (*function == find_kernel(module, (*function)->name))
                arrput(kernels, module_function(module, (*function)->name));
    if (module->lacks_ptx && !kernels)
        refuse_without_ptx("module", "that is asked for its kernels");
    return kernels;
}

uint64_t module_constant_bytes(Module *module)
{
    if (module->variables_counted != arrlenu(module->variables)) { // every launch asks
        module->constant_bytes = 0;
        FOR_EACH (variable, module->variables)
            module->constant_bytes += (*variable)->space == PTX_SPACE_CONST ? (*variable)->size : 0;
        module->variables_counted = arrlenu(module->variables);
    }
    return module->constant_bytes;
}

void module_list_files(const PtxModule *unit)
{
    static HASH_MAP(const void *, const PtxModule *) listed; // units, and each file's latest
    if (hmgeti(listed, unit) >= 0)
        return;
    hmput(listed, unit, unit);
    const char *last = NULL;
    FOR_EACH (function, unit->functions)
        FOR_EACH (instruction, (*function)->instructions)
            for (const Site *site = instruction->site; site; site = site->caller) {
                if (!site->file || site->file == last || hmget(listed, site->file) == unit)
                    continue;
                last = site->file;
                hmput(listed, site->file, unit);
                if (!source_is_library(site->file))
                    kernel_files_add((KernelFile){ptx_target(unit), site->file});
            }
}
