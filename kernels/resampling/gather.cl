// Finds what one target cell gathers, for any sizes and strides.

#include "resampling/taps.cl"

// Four axes can be resampled. The fifth, in front, is the batch of a rank-5 UPSAMPLE_2D.
// The host lists the four in the order that suits the kernel.
#define AXES 5
#define UNTOUCHED 0xFFFFFFFFu

typedef struct {
    uint size, source_stride, target_stride;
    uint table_at; // where its Taps start, or UNTOUCHED
} Axis;

typedef struct {
    Taps taps[AXES];
    ulong stride[AXES]; // of the source
    ulong source_at, target_at;
} Gather;

// Splits a cell's number into one index per axis, and looks up its taps.
INLINE void find_gather(uint cell, constant Axis *axes, global const Taps *tables, Gather *g)
{
    g->source_at = g->target_at = 0;
    UNROLLED(n, AXES) {
        const int axis = AXES - 1 - n;
        const uint index = axis > 0 ? cell % axes[axis].size : cell;
        cell /= axes[axis].size;
        const Taps itself = {index, 1, 0}; // weights[0] is 1
        g->taps[axis] = itself;
        if (axes[axis].table_at != UNTOUCHED)
            g->taps[axis] = tables[axes[axis].table_at + index];
        g->stride[axis] = axes[axis].source_stride;
        g->source_at += g->taps[axis].first * g->stride[axis];
        g->target_at += (ulong)index * axes[axis].target_stride;
    }
}

// For long_sum.cl: a gradient can add any number of equal terms, so every addition is corrected.
#define TERMS_PER_BLOCK 1

#define WEIGHT(g, axis, tap) weights[(g).taps[axis].weights_at + (tap)]
