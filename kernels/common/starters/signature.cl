// $FORMULA
// There is one pointer for each tensor field; that of an absent tensor is null.
$SIGNATURE
{
    // One work item for each cell of the first output, numbered in row-major order.
    const long cell = get_global_id(0);
    if (cell >= ${OUTPUT}_ELEMENTS)
        return;

    DML_COMPUTE_TYPE value = 0; // Work out the cell here.
    ${OUTPUT}_STORE($POINTER, ${OUTPUT}_OFFSET(cell), value);
}
