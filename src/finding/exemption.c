// The names of the exemptions, and the record of which ones a run applied.
#include "finding/exemption.h"

static _Atomic ExemptionSet unreported, *noted = &unreported;

const char *exemption_name(Exemption exemption)
{
#define X(name, text) [EXEMPT_##name] = (text),
    static const char *const names[EXEMPTION_COUNT] = {EXEMPTIONS(X)};
#undef X
    return names[exemption];
}

bool exempt(Exemption exemption, bool applies)
{
    if (applies && !(*noted >> exemption & 1)) // repeated uses only read the shared word
        *noted |= (ExemptionSet)1 << exemption;
    return applies;
}

void exemptions_note_in(_Atomic ExemptionSet *applied)
{
    noted = applied ?: &unreported;
}
