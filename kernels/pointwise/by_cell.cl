// Applies `cell` to large packed tensors on a CPU, with one cell for each work item. The compiler
// makes vectors of neighbouring work items, functions such as exp included.
//
// A store that only some lanes of a vector make is slow. So one kernel takes the whole work-groups
// and checks nothing, and another takes the cells that are left.

#include "pointwise/operands.cl"

// It makes no vectors of vload_half and vstore_half, so FLOAT16 comes here only with this extension.
#if defined(CONVERTS_HALVES)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#undef LOAD_HALF
#undef STORE_HALF
#define LOAD_HALF(tensor, at) (float)((global const half *)(tensor))[at]
#define STORE_HALF(tensor, at, value) (((global half *)(tensor))[at] = (half)(value))
#endif

kernel void pointwise_whole_groups(OPERANDS)
{
    const ulong rest = work_item();
    INPUTS(LOAD_ONE)
    RESULT(STORE_ONE)
}

kernel void pointwise_last_cells(OPERANDS, uint first, uint count)
{
    const ulong rest = first + work_item();
    if (rest < count) {
        INPUTS(LOAD_ONE)
        RESULT(STORE_ONE)
    }
}

// For tensors that are broadcast. A work-group stays within one row of each, so STEP(n) is 1 or 0.
#if defined(STEP)
#define IN_ROW(n) (OFFSET(0, n, work_group() * get_local_size(0)) + STEP(n) * get_local_id(0))
#define LOAD_IN_ROW(n, name, element, value, storage, bits) \
    const value name##_one = LOAD_##storage(name, IN_ROW(n));
#define STORE_IN_ROW(n, name, element, value, storage, bits) \
    STORE_##storage(name, IN_ROW(n), CELL(ONE));

kernel void pointwise_along_rows(OPERANDS)
{
    INPUTS(LOAD_IN_ROW)
    RESULT(STORE_IN_ROW)
}
#endif
