// Each lane loads a chunk at a time.
#include "cpu/async/tiles.h"

#include "cpu/memory/shared.h"

enum { LAST_LANE = WARP_SIZE - 1 };

// What to add to an address in a descriptor, to get one in the array that it begins in.
static Word descriptor_base(const Block *block, uint64_t descriptor)
{
    const SharedVariable *variables = block->kernel->shared, *nearest = NULL;
    FOR_EACH (variable, variables)
        if (variable->offset <= descriptor_start(descriptor) &&
            (!nearest || variable->offset > nearest->offset))
            nearest = variable;
    nearest = nearest ?: variables;
    return nearest ? block->shared[nearest - variables].address - nearest->offset : 0;
}

// Of A, only one warp's share of the rows.
static void fetch(Warp *warp, Tiles *tiles, const AsyncOperation *operation, MatrixRole role,
                  uint32_t share)
{
    const ProductPlan *plan = tiles->op->data;
    Factor *factor = role == MATRIX_A ? &tiles->a[share] : &tiles->b;
    uint32_t count = tile_chunks(plan->tiles[role]) / (role == MATRIX_A ? WARPGROUP_WARPS : 1);
    uint64_t descriptor = tiles->descriptors[role];
    Word base = descriptor_base(warp->block, descriptor);
    factor_init(factor, plan, role);
    for (uint32_t chunk = 0; chunk < count; chunk += WARP_SIZE) {
        LaneMask lanes = ALL_LANES >> (WARP_SIZE - MIN(count - chunk, WARP_SIZE));
        FOR_LANES_IN (lane, lanes) {
            Word address =
                descriptor_chunk(descriptor, plan->tiles[role], share * count + chunk + lane);
            mailbox_set_wide(warp, PIECE_SOURCE, lane, join_words(base + address, HIGH_SHARED));
        }
        async_drive(warp, operation, tiles->op + 1, lanes);
        factor_add_chunks(factor, plan, role, warp, mailbox(PIECE_BYTES), chunk, lanes);
    }
    for (uint32_t word = 0; word < CHUNK_BYTES / sizeof(Word); word++)
        taint_clear(warp, mailbox(PIECE_BYTES + word), ALL_LANES);
}

Tiles *tiles_fetch(Warp *const *warps, const Op *op, Stamp stamp)
{
    const ProductPlan *plan = op->data;
    const AsyncOperation operation = {LAST_LANE, {stamp}, .has_proxy = true, .is_product = true};
    Tiles *tiles = NEW_WITH(
        Tiles, .op = op, .references = 1,
        .descriptors = {mailbox_wide(*warps, PRODUCT_A, 0), mailbox_wide(*warps, PRODUCT_B, 0)});
    fetch(warps[WARPGROUP_WARPS - 1], tiles, &operation, MATRIX_B, 0);
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        if (plan->has_a_in_registers) {
            factor_init(&tiles->a[i], plan, MATRIX_A);
            factor_add_registers(&tiles->a[i], plan, warps[i]);
        } else {
            fetch(warps[i], tiles, &operation, MATRIX_A, i);
        }
    }
    return tiles;
}

static Tiles *fetch_again(Warp *warp, const Tiles *tiles)
{
    const ProductPlan *plan = tiles->op->data;
    const AsyncOperation operation = {LAST_LANE, .is_product = true, .is_repeated = true};
    Tiles *later = NEW_WITH(Tiles, .op = tiles->op, .references = 1,
                            .descriptors = {tiles->descriptors[0], tiles->descriptors[1]});
    fetch(warp, later, &operation, MATRIX_B, 0);
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++) {
        if (plan->has_a_in_registers)
            factor_copy(&later->a[i], &tiles->a[i]);
        else
            fetch(warp, later, &operation, MATRIX_A, i);
    }
    return later;
}

const Tiles *tiles_if_changed(Warp *warp, Tiles *tiles)
{
    uint32_t own = warp->index % WARPGROUP_WARPS;
    const Tiles *later = tiles->later = tiles->later ?: fetch_again(warp, tiles);
    return factors_agree(&tiles->b, &later->b) && factors_agree(&tiles->a[own], &later->a[own])
               ? NULL
               : later;
}

void tiles_release(Tiles *tiles)
{
    if (!tiles || --tiles->references)
        return;
    for (uint32_t i = 0; i < WARPGROUP_WARPS; i++)
        factor_release(&tiles->a[i]);
    factor_release(&tiles->b);
    tiles_release(tiles->later);
    free(tiles);
}
