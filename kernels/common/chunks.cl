// A chunk is LANES cells that one work item moves together. Only a kernel built for its shape has
// more than one, and then ACCESS says how a chunk lies in each of its tensors.

#include "common/layout.cl"

enum { APART, SAME_CELL, SIDE_BY_SIDE };

#if !defined(LANES)
#define LANES 1
#define ACCESS(n) APART
#endif

#if LANES > 1
#define VECTOR_SUFFIX LANES
#else
#define VECTOR_SUFFIX
#endif

#if !defined(CHUNK_BITS)
#define CHUNK_BITS ELEMENT
#endif

#define CHUNK_OF(type) union { JOIN(type, VECTOR_SUFFIX) all; type lane[LANES]; }
typedef CHUNK_OF(VALUE) Chunk;

// `place(n, lane)` is a macro that gives a lane's offset in tensor number n.
#define READ_AS(storage, type, bits_type, chunk, tensor, n, place)                              \
    do {                                                                                        \
        if (ACCESS(n) == SIDE_BY_SIDE) {                                                        \
            const bits_type bits = *(global const bits_type *)((tensor) + (place(n, 0)));       \
            (chunk).all = JOIN(UNPACK_, storage)(type, VECTOR_SUFFIX, bits);                    \
        } else {                                                                                \
            UNROLLED(l, LANES) (chunk).lane[l] =                                                \
                JOIN(LOAD_, storage)(tensor, place(n, ACCESS(n) == SAME_CELL ? 0 : l));         \
        }                                                                                       \
    } while (0)

#define WRITE_AS(storage, bits_type, chunk, tensor, n, place)                                   \
    do {                                                                                        \
        if (ACCESS(n) == SIDE_BY_SIDE) {                                                        \
            bits_type bits;                                                                     \
            JOIN(PACK_, storage)(VECTOR_SUFFIX, bits_type, bits, (chunk).all);                  \
            *(global bits_type *)((tensor) + (place(n, 0))) = bits;                             \
        } else {                                                                                \
            UNROLLED(l, LANES) JOIN(STORE_, storage)(tensor, place(n, l), (chunk).lane[l]);     \
        }                                                                                       \
    } while (0)

// The same for the operator's own data type.
#define READ(chunk, tensor, n, place) READ_AS(STORAGE, VALUE, CHUNK_BITS, chunk, tensor, n, place)
#define WRITE(chunk, tensor, n, place) WRITE_AS(STORAGE, CHUNK_BITS, chunk, tensor, n, place)

// The place for a kernel with one work item per chunk, and one Layout per tensor.
#define MY_CELL(n, lane) OFFSET(layouts, n, (uint)work_item() * LANES + (lane))

// Keeps CPU compilers from taking the vectors apart.
#if LANES > 1
#define KEEP_VECTORS __attribute__((vec_type_hint(float4)))
#else
#define KEEP_VECTORS
#endif
