// Max pooling. Each work item finds the largest cell of one window.
#include "windows.cl"

#include "window_winner.cl"

kernel void max_pooling(global const DML_INPUT_TYPE *x, global DML_OUTPUT_TYPE *y) //? !OutputIndicesTensor
kernel void max_pooling(global const DML_INPUT_TYPE *x, global DML_OUTPUT_TYPE *y, //? OutputIndicesTensor
                        global DML_OUTPUT_INDICES_TYPE *indices) //? OutputIndicesTensor
{
    const long window = get_global_id(0);
    if (window >= DML_OUTPUT_ELEMENTS)
        return;

    const long cell = winner(x, window);
    DML_OUTPUT_STORE(y, DML_OUTPUT_OFFSET(window), DML_INPUT_LOAD(x, DML_INPUT_OFFSET(cell)));
#if DML_HAS_OUTPUT_INDICES //? OutputIndicesTensor
    indices[DML_OUTPUT_INDICES_OFFSET(window)] = cell; //? OutputIndicesTensor
#endif //? OutputIndicesTensor
}
