// Each finding is keyed by its site, so that later launches only count it.
#include "model/static_checks.h"

#include "finding/channel.h"
#include "model/format.h"
#include "model/race/stamp.h"

void report_redundant_threads(const Launch *launch)
{
    uint64_t key = hash_mix(site_key(launch->kernel->site), CAUSE_INDEX_NEVER_USED);
    if (!launch->traits->threads_are_alike ||
        dim3_volume(launch->grid) * dim3_volume(launch->block) < WARP_SIZE ||
        !channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_INDEX_NEVER_USED);
    finding_add_site(finding, ROLE_KERNEL, launch->kernel->site);
    FOR_EACH (write, launch->traits->writes)
        if (finding->place_count < FINDING_MAX_PLACES - 1)
            finding_add_site(finding, write->is_atomic ? ROLE_ATOMIC : ROLE_WRITE, write->site);
    launch_describe(launch, finding);
    channel_send(key, finding);
}

static void check_format(const Launch *launch, const PrintfCall *call, const char *format)
{
    uint32_t index = 0;
    for (const char *at = format; (at = strchr(at, '%'));) {
        Conversion conversion = format_parse(at);
        OperandType wanted = format_wants(conversion);
        for (; at < conversion.end; at++)
            index += *at == '*' && wanted.bytes;
        if (!wanted.bytes || !format_disagrees(call, index++, wanted))
            continue;
        uint64_t key = hash_mix(site_key(call->site), CAUSE_PRINTF_MISMATCH);
        if (!channel_is_new(key, 1))
            return;
        Finding *finding = finding_new(CAUSE_PRINTF_MISMATCH);
        finding_add_site(finding, ROLE_CALL, call->site);
        format_describe(call, index - 1, format, conversion, finding);
        launch_describe(launch, finding);
        channel_send(key, finding);
        return;
    }
}

// The compiler's name for a literal begins with a dollar sign.
void report_literal_formats(const Launch *launch)
{
    FOR_EACH (call, launch->traits->prints) {
        const PtxVariable *literal = (*call)->format;
        if (!literal || *literal->name != '$' || !literal->initial)
            continue;
        char *format = strndup((char *)literal->initial, arrlenu(literal->initial));
        check_format(launch, *call, format);
        free(format);
    }
}
