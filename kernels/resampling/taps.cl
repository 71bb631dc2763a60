// Resampling is a product with a sparse matrix W, and its gradient is the product with W's
// transpose. Both are the same gather with different tables:
//
//     forward:   source = X,   target = Y,   a table lists the cells that an output reads
//     gradient:  source = dY,  target = dX,  a table lists the outputs that read a cell
//
// The host works the tables out in exact arithmetic, so every device picks the same cells.
// Each work item owns its target cell: no atomics, and the same bits on every run.

// What one target index gathers along one axis. Taps of weight zero are not listed, so a NaN
// or an infinity does not spread through them.
typedef struct {
    uint first;      // the first source index; the others follow it
    uint count;      // 0 for a cell that receives nothing
    uint weights_at; // where its weights start
} Taps;
