// The routines that are linked in, by name.
#include "numerics/numerics.h"

#include <string.h>

// clang-format off
#define REAL(X, name) X(s##name) X(d##name)
#define COMPLEX(X, name) X(c##name) X(z##name)
#define ANY(X, name) REAL(X, name) COMPLEX(X, name)
#define ROUTINES(X) \
    ANY(X, axpy) ANY(X, copy) ANY(X, swap) ANY(X, scal) X(csscal) X(zdscal) \
    REAL(X, dot) COMPLEX(X, dotu) COMPLEX(X, dotc) \
    REAL(X, nrm2) X(scnrm2) X(dznrm2) REAL(X, asum) X(scasum) X(dzasum) \
    X(isamax) X(idamax) X(icamax) X(izamax) X(isamin) X(idamin) X(icamin) X(izamin) \
    REAL(X, rot) X(csrot) X(zdrot) REAL(X, rotg) REAL(X, rotm) REAL(X, rotmg) \
    ANY(X, gemv) ANY(X, gbmv) REAL(X, ger) COMPLEX(X, geru) COMPLEX(X, gerc) \
    REAL(X, symv) REAL(X, sbmv) REAL(X, spmv) COMPLEX(X, hemv) COMPLEX(X, hbmv) COMPLEX(X, hpmv) \
    REAL(X, syr) REAL(X, syr2) REAL(X, spr) REAL(X, spr2) \
    COMPLEX(X, her) COMPLEX(X, her2) COMPLEX(X, hpr) COMPLEX(X, hpr2) \
    ANY(X, trmv) ANY(X, tbmv) ANY(X, tpmv) ANY(X, trsv) ANY(X, tbsv) ANY(X, tpsv) \
    ANY(X, gemm) ANY(X, symm) COMPLEX(X, hemm) ANY(X, trmm) ANY(X, trsm) \
    ANY(X, syrk) ANY(X, syr2k) COMPLEX(X, herk) COMPLEX(X, her2k) \
    ANY(X, getrf) ANY(X, getrs) ANY(X, potrf)
// clang-format on

#define X(name) FortranRoutine name##_;
ROUTINES(X)
#undef X

static FortranRoutine *routine_named(const char *name)
{
#define X(name) {#name, name##_},
    static const struct {
        const char *name;
        FortranRoutine *routine;
    } routines[] = {ROUTINES(X)};
#undef X
    for (size_t i = 0; i < sizeof routines / sizeof *routines; i++)
        if (strcmp(routines[i].name, name) == 0)
            return routines[i].routine;
    return NULL;
}

__attribute__((visibility("default")))
const Numerics numerics = {routine_named, numerics_transform};
