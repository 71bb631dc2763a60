// Copies a FLOAT16 tensor so that the cells of one axis lie in aligned eights, the last filled up
// with zeros. That axis has LENGTH cells, STEP apart. The axes before it are layout 0 and those after
// it, with INNER cells in all, are layout 1. A work item makes one eight.

#include "common/layout.cl"

kernel void in_eights(global const ushort *source, global ushort8 *target)
{
    if (work_item() >= EIGHTS)
        return;
    uint outer = work_item();
    const uint inner = take_index(&outer, INNER), first = 8 * take_index(&outer, (LENGTH + 7) / 8);
    source += OFFSET(0, 0, outer) + OFFSET(0, 1, inner) + (ulong)first * STEP;
    ushort cells[8];
    UNROLLED(i, 8)
        cells[i] = LENGTH % 8 == 0 || first + i < LENGTH ? source[(ulong)i * STEP] : 0;
    target[work_item()] = vload8(0, cells);
}
