// Finds a cell of a strided tensor, or of some of its axes, by its number in row-major order.

typedef struct {
    uint rank;
    uint sizes[8];
    uint strides[8];
} Layout;

ulong offset_of(global const Layout *layout, uint cell)
{
    ulong offset = 0;
    for (int axis = (int)layout->rank - 1; axis > 0; axis--) {
        offset += (ulong)(cell % layout->sizes[axis]) * layout->strides[axis];
        cell /= layout->sizes[axis];
    }
    return offset + (ulong)cell * layout->strides[0];
}

// The offset of a cell by the nth of `layouts`. A kernel built for its shape has it spelt out.
#if !defined(OFFSET)
#define OFFSET(layouts, n, cell) offset_of(&(layouts)[n], cell)
#endif
