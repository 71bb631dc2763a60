// Activations and their gradients, one cell at a time.

// A comparison with NaN is false, so NaN passes through.
float relu(float x)
{
    return x <= 0.0f ? 0.0f : x;
}

// A select, not a product with a mask: 0 * inf and 0 * NaN would be NaN.
float relu_grad(float x, float dy)
{
    return x > 0.0f ? dy : 0.0f;
}
