// Threads arrive in order, so each coordinate first varies alone, and that gives its slope. Every
// later thread tests the formula. Arithmetic is modulo 2^64, like that of addresses.
#include "cpu/profile/fit.h"

void fitter_add(Fitter *fitter, const Coordinates *thread, uint64_t value)
{
    if (!fitter->has_anchor)
        *fitter = (Fitter){true, .anchor = *thread, .anchor_value = value};
    uint64_t rest = value - fitter->anchor_value;
    uint32_t open = 0;
    for (int i = 0; i < COORDINATES; i++) {
        int64_t step = thread->at[i] - fitter->anchor.at[i];
        rest -= (uint64_t)fitter->slopes[i] * (uint64_t)step;
        open |= (uint32_t)(step != 0) << i;
    }
    fitter->varied |= open;
    open &= ~fitter->solved;
    if (!open) {
        fitter->is_refuted |= rest != 0;
    } else if (!(open & (open - 1))) {
        int i = __builtin_ctz(open);
        __int128 step = thread->at[i] - fitter->anchor.at[i];
        fitter->slopes[i] = (int64_t)((int64_t)rest / step);
        fitter->is_refuted |= (int64_t)rest % step != 0;
        fitter->solved |= open;
    }
}

Fit fitter_result(const Fitter *fitter, uint64_t origin)
{
    if (!fitter->has_anchor || fitter->is_refuted || fitter->varied != fitter->solved)
        return (Fit){0};
    uint64_t base = fitter->anchor_value - origin;
    for (int i = 0; i < COORDINATES; i++)
        base -= (uint64_t)fitter->slopes[i] * (uint64_t)fitter->anchor.at[i];
    Fit fit = {true, .base = (int64_t)base};
    memcpy(fit.thread, fitter->slopes, sizeof fit.thread);
    memcpy(fit.block, fitter->slopes + AXES, sizeof fit.block);
    return fit;
}

int64_t fit_unit(const Fit *fit)
{
    for (int axis = 0; axis < AXES; axis++)
        if (fit->thread[axis] || fit->block[axis])
            return fit->thread[axis] ?: fit->block[axis];
    return 0;
}

bool fit_is_parallel(const Fit *a, const Fit *b)
{
    __int128 a_unit = fit_unit(a), b_unit = fit_unit(b);
    bool is_parallel = a_unit && b_unit;
    for (int axis = 0; axis < AXES; axis++)
        is_parallel &= a->thread[axis] * b_unit == b->thread[axis] * a_unit &&
                       a->block[axis] * b_unit == b->block[axis] * a_unit;
    return is_parallel;
}
