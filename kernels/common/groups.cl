// A reduction sorts a tensor's cells into groups. The kept axes number a cell's group, and the
// reduced axes number the members of a group, both in row-major order.

#include "common/layout.cl"

typedef struct {
    global const Layout *layouts; // two per tensor: its kept axes, then its reduced axes
    uint group;
    uint member;
    uint members;          // in every group
    value_t value, second; // in the first tensor, x, and in the next if SECOND names it
} Cell;

INLINE ulong offset_in(uint tensor, Cell cell)
{
    return OFFSET(cell.layouts, 2 * tensor, cell.group)
         + OFFSET(cell.layouts, 2 * tensor + 1, cell.member);
}
