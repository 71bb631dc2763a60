// How elements are stored. Every kernel computes in float, whatever the tensor holds.

#if defined(STORE_AS_FLOAT16)
// vload_half and vstore_half are core OpenCL, so no device needs cl_khr_fp16.
typedef ushort element_t;
#define LOAD(space, pointer, offset) vload_half((offset), (space const half *)(pointer))
#define STORE(space, pointer, offset, value) vstore_half_rte((value), (offset), (space half *)(pointer))
#else
typedef float element_t;
#define LOAD(space, pointer, offset) ((pointer)[offset])
#define STORE(space, pointer, offset, value) ((pointer)[offset] = (value))
#endif

// 64 bits wide, so that it stays right past 2^31 work items.
ulong work_item(void)
{
    return (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
}
