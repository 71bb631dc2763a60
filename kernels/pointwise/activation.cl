// Activations and their gradients, one cell at a time. Other kernels call them when fused.

float identity(float x)
{
    return x;
}

float linear(float x, float alpha, float beta)
{
    return alpha * x + beta;
}

// A comparison with NaN is false, so NaN passes through.
value_t relu(value_t x)
{
    return x <= 0 ? 0 : x;
}

// A select, not a product with a mask: 0 * inf and 0 * NaN would be NaN.
value_t relu_grad(value_t x, value_t dy)
{
    return x > 0 ? dy : 0;
}

float leaky_relu(float x, float alpha)
{
    return x >= 0.0f ? x : alpha * x;
}

// expm1 keeps its digits near zero, where exp(x) - 1 would lose them.
float elu(float x, float alpha)
{
    return x >= 0.0f ? x : alpha * expm1(x);
}

float sigmoid(float x)
{
    return 1.0f / (1.0f + exp(-x));
}

// The lower bound acts first, so the upper one wins if they cross. NaN passes through.
value_t clip(value_t x, value_t low, value_t high)
{
    const value_t raised = x < low ? low : x;
    return raised > high ? high : raised;
}
