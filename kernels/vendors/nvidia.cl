// NVIDIA's matrix units, from compute capability 8.0 on, through inline PTX. This is all that
// common/product_matrix_units.cl knows of the vendor. The 32 workers of a warp call these together.

// Starts to copy eight FLOAT16 cells, or to write eight zeros.
INLINE void start_copy(local uint4 *target, global const element_t *source, bool is_there)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
                 : : "r"((uint)(size_t)target), "l"(source), "r"(is_there ? 16 : 0) : "memory");
}

INLINE void close_copies(void)
{
    asm volatile("cp.async.commit_group;" : : : "memory");
}

// Until only that many of the worker's closed sets of copies are still under way.
#define AWAIT_COPIES(left) asm volatile("cp.async.wait_group %0;" : : "n"(left) : "memory")

// Four squares of 8 x 8 cells. Worker w names line w % 8 of square w / 8. From each square it gets
// cells 2 (w % 4) and the next of line w / 4, after the square is transposed if that is asked for.
INLINE uint4 load_squares(local const uint4 *line, bool transposes)
{
    uint a, b, c, d;
    if (transposes)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"((uint)(size_t)line) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"((uint)(size_t)line) : "memory");
    return (uint4)(a, b, c, d);
}

// Adds 16 rows times 8 columns, over 16 terms, to float sums. Worker w has the sums of rows w / 4
// and w / 4 + 8, in column 2 (w % 4) and the next.
INLINE float4 multiply_squares(uint4 rows, uint2 columns, float4 sums)
{
    float a, b, c, d;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
                 : "=f"(a), "=f"(b), "=f"(c), "=f"(d)
                 : "r"(rows.s0), "r"(rows.s1), "r"(rows.s2), "r"(rows.s3),
                   "r"(columns.s0), "r"(columns.s1),
                   "f"(sums.s0), "f"(sums.s1), "f"(sums.s2), "f"(sums.s3));
    return (float4)(a, b, c, d);
}
