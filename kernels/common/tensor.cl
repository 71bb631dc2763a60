// How elements are stored (element_t) and computed with (value_t). Both float types compute in
// float. For an integer tensor, INTEGER is defined as its type.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// LOAD and STORE move one element. UNPACK and PACK convert n elements at once, between a
// vector and the raw bits of one wide memory access; n is left empty for a single element.
#if defined(STORE_AS_FLOAT16)
// vload_half and vstore_half are core OpenCL, so no device needs cl_khr_fp16.
typedef ushort element_t;
#define VALUE float
#define LOAD(tensor, at) vload_half((at), (global const half *)(tensor))
#define STORE(tensor, at, value) vstore_half((value), (at), (global half *)(tensor))
#define UNPACK(n, bits) JOIN(vload_half, n)(0, (private const half *)&(bits))
#define PACK(n, bits_type, bits, values) JOIN(vstore_half, n)((values), 0, (private half *)&(bits))
#else
#if defined(INTEGER)
#define VALUE INTEGER
#else
#define VALUE float
#endif
typedef VALUE element_t;
#define LOAD(tensor, at) ((tensor)[at])
#define STORE(tensor, at, value) ((tensor)[at] = (value))
#define UNPACK(n, bits) JOIN(as_, JOIN(VALUE, n))(bits)
#define PACK(n, bits_type, bits, values) ((bits) = JOIN(as_, bits_type)(values))
#endif
typedef VALUE value_t;

// Offsets and indices. A kernel built for a shape makes them 32 bits wide where that is enough.
#if !defined(INDEX)
#define INDEX long
#endif
typedef INDEX index_t;

// Private arrays stay in registers only if every index is known, so these are not left to chance.
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// 64 bits wide, so that it stays right past 2^31 work items.
ulong work_item(void)
{
    return (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
}

// Takes the fastest-moving index off a row-major cell number.
INLINE index_t take_index(uint *cell, uint size)
{
    const uint index = *cell % size;
    *cell /= size;
    return index;
}
