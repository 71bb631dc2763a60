// ReLU's gradient, with a mistake for `gradview check` to find.
kernel void relu_grad(global const float *x, global const float *dy, global float *dx)
{
    const size_t i = get_global_id(0);
    dx[i] = x[i] >= 0 ? dy[i] : 0;
}
