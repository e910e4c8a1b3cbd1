// Describes a launch in a finding.
#include "model/launch.h"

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
