// A group's mean is centre + correction. In two parts, it keeps its digits when it is much larger
// than the spread around it.
typedef struct {
    float centre;
    float correction;
    float variance;
} Moments;
