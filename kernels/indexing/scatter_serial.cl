// The scatter of indexing/lookups.cl for CPUs. A work item makes all the updates of one outer index
// in their order, so the last one stays and no claims are needed.

#include "indexing/lookups.cl"

__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float8)))
kernel void scatter_serial(global element_t *table, global const void *indices,
                           global const element_t *picked, constant Lookup *lookup,
                           global const Layout *layouts)
{
    FIX_SHAPE;
    Place place = {work_group()};
    uint cell = place.outer * lookup->picks * lookup->inner, slot;
    for (place.pick = 0; place.pick < lookup->picks; place.pick++)
        for (place.inner = 0; place.inner < lookup->inner; place.inner++, cell++)
            if (find_slot(indices, lookup, layouts, &place, &slot))
                table[AT(TABLE, table_cell(lookup, &place, slot))] = picked[AT(PICKED, cell)];
}
