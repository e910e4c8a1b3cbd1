#include "runtime/hazards/claims.h"

enum { MOST_CLAIMS = 1 << 16 };

// The first claim that ends after `offset`, or the number of claims.
static size_t search(const Claim *claims, uint64_t offset)
{
    return FIRST_WHERE(index, arrlenu(claims), claims[index].range.end > offset);
}

// Claims that overlap become one.
void claims_add(Claim **claims, ByteRange range, const Stream *stream)
{
    if (arrlen(*claims) == MOST_CLAIMS)
        range = (ByteRange){0, UINT64_MAX};
    size_t first = search(*claims, range.start), end = first;
    for (; end < arrlenu(*claims) && (*claims)[end].range.start < range.end; end++) {
        const Claim *old = &(*claims)[end];
        range = (ByteRange){MIN(range.start, old->range.start), MAX(range.end, old->range.end)};
        stream = old->stream == stream ? stream : NULL;
    }
    if (end == first)
        arrinsn(*claims, first, 1);
    else if (end > first + 1)
        arrdeln(*claims, first, end - first - 1);
    (*claims)[first] = (Claim){range, stream};
}

bool claims_have_other(const Claim *claims, ByteRange range, const Stream *stream)
{
    for (size_t i = search(claims, range.start);
         i < arrlenu(claims) && claims[i].range.start < range.end; i++)
        if (claims[i].stream != stream)
            return true;
    return false;
}
