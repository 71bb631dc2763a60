// Operators that find cells by a tensor of indices. They copy raw bits, as movement/movement.cl
// does. The table is outer x slots x inner, the picked tensor is outer x picks x inner, and a work
// item takes one picked cell.

#include "common/layout.cl"

enum { INDEX_INT32, INDEX_INT64, INDEX_UINT32, INDEX_UINT64 };
enum { TABLE, INDICES, PICKED };

// An index has several coordinates if it looks up several axes, whose sizes are `sizes`.
typedef struct {
    uint cells, picks, inner, slots, coordinates, index_type;
    uint outer_step, pick_step, inner_step; // through the indices, in row-major order
    uint sizes[8];
} Lookup;

#if defined(SHAPE)
constant Lookup fixed_lookup = SHAPE;
#define FIX_SHAPE lookup = &fixed_lookup
#else
#define FIX_SHAPE
#endif

typedef struct {
    uint outer, pick, inner;
} Place;

INLINE void find_place(constant Lookup *lookup, Place *place)
{
    uint rest = work_item();
    place->inner = take_index(&rest, lookup->inner);
    place->pick = take_index(&rest, lookup->picks);
    place->outer = rest;
}

// Counted from the start of its axis, which it may still miss.
INLINE long coordinate(global const void *indices, constant Lookup *lookup,
                       global const Layout *layouts, const Place *place, uint n)
{
    const uint cell = place->outer * lookup->outer_step + place->pick * lookup->pick_step
                    + place->inner * lookup->inner_step + n;
    const ulong at = OFFSET(layouts, INDICES, cell);
    const uint type = lookup->index_type;
    const long value = type == INDEX_INT32    ? ((global const int *)indices)[at]
                       : type == INDEX_INT64  ? ((global const long *)indices)[at]
                       : type == INDEX_UINT32 ? ((global const uint *)indices)[at]
                       : (long)min(((global const ulong *)indices)[at], (ulong)LONG_MAX);
    return value < 0 ? value + lookup->sizes[n] : value;
}

// Finds the nearest slot to the one that the index names, and says whether it is that one.
INLINE bool find_slot(global const void *indices, constant Lookup *lookup,
                      global const Layout *layouts, const Place *place, uint *slot)
{
    bool is_in_range = true;
    *slot = 0;
    for (uint n = 0; n < lookup->coordinates; n++) {
        const long wanted = coordinate(indices, lookup, layouts, place, n);
        const long nearest = clamp(wanted, 0L, (long)lookup->sizes[n] - 1);
        is_in_range &= nearest == wanted;
        *slot = *slot * lookup->sizes[n] + (uint)nearest;
    }
    return is_in_range;
}

INLINE uint table_cell(constant Lookup *lookup, const Place *place, uint slot)
{
    return (place->outer * lookup->slots + slot) * lookup->inner + place->inner;
}

#define AT(tensor, cell) OFFSET(layouts, tensor, cell)

kernel void gather(global const element_t *table, global const void *indices,
                   global element_t *picked, constant Lookup *lookup, global const Layout *layouts)
{
    FIX_SHAPE;
    if (work_item() >= lookup->cells)
        return;
    Place place;
    uint slot;
    find_place(lookup, &place);
    find_slot(indices, lookup, layouts, &place, &slot);
    picked[AT(PICKED, work_item())] = table[AT(TABLE, table_cell(lookup, &place, slot))];
}

enum { CLEAR, CLAIM, WRITE };

// Each phase is a launch. The updates for one cell claim it with their numbers, and only the
// highest writes. A maximum does not depend on the order, so every run gives the same result.
// `claims` stands for `count` cells of the table, from `first` on.
kernel void scatter(global element_t *table, global const void *indices,
                    global const element_t *picked, constant Lookup *lookup,
                    global const Layout *layouts, global uint *claims, uint first, uint count,
                    uint phase)
{
    FIX_SHAPE;
    if (work_item() >= lookup->cells)
        return;
    Place place;
    uint slot;
    find_place(lookup, &place);
    const bool is_in_range = find_slot(indices, lookup, layouts, &place, &slot);
    const uint cell = table_cell(lookup, &place, slot);
    if (!is_in_range || cell - first >= count)
        return;
    global uint *claim = claims + (cell - first);
    if (phase == CLEAR)
        atomic_xchg(claim, 0);
    else if (phase == CLAIM)
        atomic_max(claim, place.pick);
    else if (*claim == place.pick)
        table[AT(TABLE, cell)] = picked[AT(PICKED, work_item())];
}

// The table holds the value for off, and then that for on.
kernel void one_hot(global const element_t *table, global const void *indices,
                    global element_t *picked, constant Lookup *lookup, global const Layout *layouts)
{
    FIX_SHAPE;
    if (work_item() >= lookup->cells)
        return;
    Place place;
    find_place(lookup, &place);
    const bool is_on = coordinate(indices, lookup, layouts, &place, 0) == place.pick;
    picked[AT(PICKED, work_item())] = table[AT(TABLE, is_on)];
}

// For a large one_hot, whose cells are all off already. A work item takes one index.
kernel void switch_on(global const element_t *table, global const void *indices,
                      global element_t *picked, constant Lookup *lookup,
                      global const Layout *layouts)
{
    FIX_SHAPE;
    if (work_item() >= lookup->cells)
        return;
    Place place;
    uint slot;
    find_place(lookup, &place);
    if (find_slot(indices, lookup, layouts, &place, &slot))
        picked[AT(PICKED, table_cell(lookup, &place, slot))] = table[AT(TABLE, 1)];
}

kernel void reverse_subsequences(global const element_t *table, global const void *lengths,
                                 global element_t *picked, constant Lookup *lookup,
                                 global const Layout *layouts)
{
    FIX_SHAPE;
    if (work_item() >= lookup->cells)
        return;
    Place place;
    find_place(lookup, &place);
    const uint length = min(coordinate(lengths, lookup, layouts, &place, 0), (long)lookup->slots);
    const uint slot = place.pick < length ? length - 1 - place.pick : place.pick;
    picked[AT(PICKED, work_item())] = table[AT(TABLE, table_cell(lookup, &place, slot))];
}
