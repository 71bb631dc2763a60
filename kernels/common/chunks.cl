// A chunk is LANES cells that one work item moves together. Only a kernel built for its shape has
// more than one, and then ACCESS says how a chunk lies in each of its tensors.

enum { APART, SAME_CELL, SIDE_BY_SIDE };

#if !defined(LANES)
#define LANES 1
#define ACCESS(n) APART
#endif

#if LANES > 1
typedef union {
    JOIN(VALUE, LANES) all;
    value_t lane[LANES];
} Chunk;

#define READ_WIDE(chunk, tensor, at)                                            \
    const CHUNK_BITS bits = *(global const CHUNK_BITS *)((tensor) + (at));      \
    (chunk).all = UNPACK(LANES, bits)
#define WRITE_WIDE(chunk, tensor, at)                                           \
    CHUNK_BITS bits;                                                            \
    PACK(LANES, CHUNK_BITS, bits, (chunk).all);                                 \
    *(global CHUNK_BITS *)((tensor) + (at)) = bits
#else
typedef union {
    value_t all;
    value_t lane[1];
} Chunk;

#define READ_WIDE(chunk, tensor, at) (chunk).lane[0] = LOAD(tensor, at)
#define WRITE_WIDE(chunk, tensor, at) STORE(tensor, at, (chunk).lane[0])
#endif

// `place(n, lane)` is a macro that gives a lane's offset in tensor number n.
#define READ(chunk, tensor, n, place)                                                        \
    do {                                                                                     \
        if (ACCESS(n) == SIDE_BY_SIDE) {                                                     \
            READ_WIDE(chunk, tensor, place(n, 0));                                           \
        } else {                                                                             \
            UNROLLED(l, LANES)                                                               \
                (chunk).lane[l] = LOAD(tensor, place(n, ACCESS(n) == SAME_CELL ? 0 : l));    \
        }                                                                                    \
    } while (0)

#define WRITE(chunk, tensor, n, place)                                                       \
    do {                                                                                     \
        if (ACCESS(n) == SIDE_BY_SIDE) {                                                     \
            WRITE_WIDE(chunk, tensor, place(n, 0));                                          \
        } else {                                                                             \
            UNROLLED(l, LANES) STORE(tensor, place(n, l), (chunk).lane[l]);                  \
        }                                                                                    \
    } while (0)

// The place for a kernel with one work item per chunk, and one Layout per tensor.
#define MY_CELL(n, lane) OFFSET(layouts, n, (uint)work_item() * LANES + (lane))

// Keeps CPU compilers from taking the vectors apart.
#if LANES > 1
#define KEEP_VECTORS __attribute__((vec_type_hint(float4)))
#else
#define KEEP_VECTORS
#endif
