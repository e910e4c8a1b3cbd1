// The places of a launch's blocks, and its description in a finding.
#include "model/launch.h"

Dim3 launch_clusters(const Launch *launch)
{
    Dim3 grid = launch->grid, cluster = launch_cluster(launch);
    return (Dim3){grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
}

Dim3 launch_block_index(const Launch *launch, uint64_t block)
{
    if (!launch->cluster.x)
        return dim3_index(launch->grid, block);
    Dim3 size = launch->cluster, member = dim3_index(size, block % dim3_volume(size));
    Dim3 cluster = dim3_index(launch_clusters(launch), block / dim3_volume(size));
    return (Dim3){cluster.x * size.x + member.x, cluster.y * size.y + member.y,
                  cluster.z * size.z + member.z};
}

void launch_describe(const Launch *launch, Finding *finding)
{
    const PtxFunction *kernel = launch->kernel;
    LaunchFacts *facts = &finding->launch;
    *facts = (LaunchFacts){
        .number = launch->number,
        .kernel = {.file = finding_text(finding, kernel->site->file),
                   .function = finding_text(finding, kernel->name),
                   .line = kernel->site->line},
        .grid = launch->grid,
        .block = launch->block,
        .cluster = launch->cluster,
        .dynamic_shared = launch->dynamic_shared,
        .notes = finding_text(finding, launch->notes),
        .device = (uint8_t)launch->device,
        .cooperative = launch->cooperative,
    };
    if (launch->arguments)
        facts->argument_count = MIN(arrlen(kernel->parameters), FINDING_MAX_ARGUMENTS);
    for (uint32_t i = 0; i < facts->argument_count; i++) {
        const PtxVariable *parameter = kernel->parameters[i];
        facts->arguments[i].size = (uint32_t)parameter->size;
        memcpy(&facts->arguments[i].value, launch->arguments + parameter->offset,
               MIN(parameter->size, sizeof(uint64_t)));
    }
    finding_add_host(finding, ROLE_LAUNCH, launch->call.stack, kernel->name);
}

Roots launch_roots_into(const Launch *launch, const Allocation *allocation, uint64_t *offsets)
{
    Roots roots = 0;
    for (uint64_t root = 0, word = 0;
         root < MIN(launch->kernel->parameter_bytes / sizeof word, ROOT_ARGUMENTS); root++) {
        memcpy(&word, launch->arguments + root * sizeof word, sizeof word);
        if (word - allocation->address < allocation->size) {
            roots |= 1ULL << root;
            *offsets += word - allocation->address;
        }
    }
    return roots;
}
