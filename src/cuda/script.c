// The services for Python scripts. The GIL is not held while a service runs.
#include "cuda/script.h"

#include "cache/store.h"
#include "finding/refusal.h"
#include "finding/watch.h"
#include "runtime/engine.h"
#include "runtime/memory.h"
#include "runtime/peer.h"
#include "runtime/process/python.h"

#include <inttypes.h>
#include <stdio.h>

static _Thread_local const void *last_function;

void script_note_function(const void *handle)
{
    last_function = handle;
}

static const Site *new_site(const char *file, const char *function, uint32_t line,
                            const Site *caller)
{
    return NEW_WITH(Site, strdup(file), strdup(function), line, 0, .caller = caller);
}

static void print_parameter(FILE *text, const PtxVariable *parameter)
{
    fprintf(text, "%" PRIu64 "\t%" PRIu64, parameter->offset, parameter->size);
    const PtxDeclaration *declared = parameter->declared;
    if (declared) {
        fprintf(text, "\t%s\t%" PRIuPTR "\t%u\t%c\t%" PRIu64, declared->name,
                (uintptr_t)&declared->site, declared->pointers, declared->class, declared->size);
        FOR_EACH (name, declared->type_names)
            fprintf(text, "\t%s", *name);
    }
    fputc('\n', text);
}

static void resolve(void *function)
{
    module_resolve(function);
}

// The kernel's name, and then a line for each parameter. Valid until this thread calls again.
static const char *signature(const void *handle)
{
    static _Thread_local char *lines;
    size_t length = 0;
    free(lines);
    FILE *text = open_memstream(&lines, &length);
    call_lock();
    Function *function = engine->find_function(handle ?: last_function);
    if (function && refusal_attempt(resolve, function)) {
        fprintf(text, "%s\n", function->name);
        FOR_EACH (parameter, function->kernel->parameters)
            print_parameter(text, *parameter);
    }
    call_unlock();
    fclose(text);
    return lines;
}

// `words` are the parameter's name, and then the texts of TypeFacts in their order.
static void report_types(const char *cause_name, const char *kernel, const Site *declaration,
                         const char *const *words, TypeOrigin origin, uint32_t arguments,
                         uint32_t parameters)
{
    Cause cause = cause_named(cause_name);
    HostCall call = {host_stack_capture(), NULL};
    uint64_t key = hash_mix(call_key(cause, call), stbds_hash_string((char *)words[0], 0));
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    finding_add_host(finding, cause == CAUSE_FETCHED_TYPE ? ROLE_CALL : ROLE_LAUNCH, call.stack,
                     NULL);
    if (declaration)
        finding_add_site(finding, ROLE_PARAMETER, declaration);
    finding->launch.kernel.function = finding_text(finding, kernel);
    finding->detail = finding_text(finding, *words++);
    finding->facts.types = (TypeFacts){.origin = origin, arguments, parameters};
    Text facts[offsetof(TypeFacts, origin) / sizeof(Text)];
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        facts[i] = finding_text(finding, words[i]);
    memcpy(&finding->facts.types, facts, sizeof facts);
    channel_send(key, finding);
}

// Copies device memory without any check, and returns the number of bytes copied.
static size_t peek(uint64_t address, void *bytes, size_t size)
{
    call_lock();
    const Allocation *allocation = memory_at(address);
    uint64_t offset = allocation ? state_offset(allocation, address) : 0;
    size = allocation ? MIN(size, allocation->size - offset) : 0;
    if (size)
        engine->read(bytes, allocation, offset, size);
    call_unlock();
    return size;
}

static void excuse(uint64_t address)
{
    call_lock();
    memory_excuse(address);
    call_unlock();
}

static void free_quietly(uint64_t address)
{
    Call outer = call_current;
    call_current = (Call){.name = "cudaFree", .stack = host_stack_capture()};
    call_lock();
    engine->free_quietly(address);
    call_unlock();
    call_current = outer;
}

static void refuse(const char *message)
{
    refusal_send(NULL, "%s", message);
}

static void note_device_count(void)
{
    peer_note_count((HostCall){host_stack_capture(), NULL});
}

static uint64_t launches_checked(void)
{
    return channel_tally()->launches_checked;
}

void *script_service(const char *name)
{
    const ScriptService services[] = {
        {"warpcheck.site", new_site},
        {"warpcheck.set_stack", python_set_stack},
        {"warpcheck.signature", signature},
        {"warpcheck.describe_launches", launching_describe},
        {"warpcheck.report_types", report_types},
        {"warpcheck.peek", peek},
        {"warpcheck.excuse", excuse},
        {"warpcheck.free_quietly", free_quietly},
        {"warpcheck.is_claimed", library_is_claimed},
        {"warpcheck.refuse", refuse},
        {"warpcheck.launches_checked", launches_checked},
        {"warpcheck.note_device_count", note_device_count},
        {"warpcheck.cache_connect", cache_connect},
        {"warpcheck.cache_load", cache_load},
        {"warpcheck.cache_store", cache_store},
        {"warpcheck.free", free},
        {"warpcheck.begin_watch", watch_begin},
        {"warpcheck.note_ptx", engine->note_ptx},
    };
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(services[i].name, name) == 0)
            return services[i].function;
    for (const ScriptService *service = script_tensor_services; service->name; service++)
        if (strcmp(service->name, name) == 0)
            return service->function;
    return NULL;
}
