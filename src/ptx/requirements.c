// The rows follow the "Target ISA Notes" of the PTX ISA, for what came after sm_80.
#include "ptx/requirements.h"

#include <fnmatch.h>

// The first row that matches decides.
// clang-format off
static const struct {
    const char *pattern;
    uint32_t first, last; // the compute capabilities that have it
    bool needs_suffix;
    uint32_t advised;     // sm_120 in place of sm_100, whose own code may not be checkable
} rows[] = {
    {"wgmma.*",                                             90,  90,  true,  90},
    {"tcgen05.*",                                           100, 110, true,  100},
    {"@(redux*.f32|cvt.rs.*)",                              100, 103, true,  100},
    {"mma*kind::*",                                         120, 999, true,  120},
    {"@(*.@(e2m1|e2m3|e3m2|ue8m0)x2*|??matrix*.b8*)",       100, 999, true,  120},
    {"@(setmaxnreg|tensormap.replace).*",                   90,  999, true,  90},
    {"@(*.f32x2|st.bulk*|clusterlaunchcontrol.*)",          100, 999, false, 120},
    {"@(ld|st).*@(v8.?32|v4.?64)",                          100, 999, false, 120},
    {"@(*.bulk*|*cluster*|*tensormap*|*proxy.async*|*_tx*)", 90, 999, false, 90},
    {"@(mapa|getctarank|elect|stmatrix|griddepcontrol|multimem).*", 90, 999, false, 90},
    {"@(mbarrier.try_wait*|*.[us]16x2|m??.relu.s32)",       90,  999, false, 90},
    {"@(@(atom|red).*.@(v[248].*|b128)|mma*.m16*.f64)",     90,  999, false, 90},
    {"@(cvt|mma).*.@(e4m3|e5m2)*",                          89,  999, false, 89},
};
// clang-format on

static Target needed_by_opcode(const Opcode *opcode, Target own)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (fnmatch(rows[i].pattern, opcode->text, FNM_EXTMATCH) != 0)
            continue;
        bool is_met = own.number >= rows[i].first && own.number <= rows[i].last &&
                      (*own.suffix || !rows[i].needs_suffix);
        return is_met ? (Target){0} : (Target){rows[i].advised, {rows[i].needs_suffix ? 'a' : 0}};
    }
    return (Target){0};
}

// Where libcu++ lacks an instruction it calls a function that nothing defines, such as
// __cuda_ptx_getctarank_is_not_supported_before_SM_90__.
static Target needed_by_function(const PtxFunction *function)
{
    const char *number = strstr(function->name, "_SM_");
    if (function->has_body || !starts_with(function->name, "__cuda_ptx_") || !number)
        return (Target){0};
    return target_numbered(number + strlen("_SM_"));
}

static void keep_newer(Requirement *newest, const char *name, Target target)
{
    if (target.number > newest->target.number ||
        (target.number == newest->target.number && *target.suffix))
        *newest = (Requirement){name, target};
}

Requirement ptx_unmet_requirement(const PtxModule *module)
{
    Requirement newest = {0};
    FOR_EACH (opcode, module->opcodes)
        keep_newer(&newest, (*opcode)->text, needed_by_opcode(*opcode, ptx_target(module)));
    FOR_EACH (function, module->functions)
        keep_newer(&newest, (*function)->name, needed_by_function(*function));
    return newest;
}
