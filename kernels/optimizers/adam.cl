// One step of Adam, one work item per parameter. Every input is read before any output is written,
// so an output may be the same buffer as an input.

#include "common/layout.cl"

// 1 - beta^t, from log(beta). pow would lose most of its digits while beta^t is near 1.
float bias_correction(float log_beta, float t)
{
    return -expm1(t * log_beta);
}

// One of the two step pointers is null. `layouts` follows the order of the other tensors.
kernel void adam(global const element_t *x_in, global const element_t *m_in,
                 global const element_t *v_in, global const element_t *gradient,
                 global element_t *x_out, global element_t *m_out, global element_t *v_out,
                 global const uint *whole_step, global const element_t *float_step,
                 global const Layout *layouts, uint count, float learning_rate, float beta1,
                 float beta2, float epsilon, float log_beta1, float log_beta2)
{
    if (work_item() >= count)
        return;
    const uint cell = (uint)work_item();
    const float t = whole_step ? (float)whole_step[0] : LOAD(float_step, 0);
    const float x = LOAD(x_in, offset_of(&layouts[0], cell));
    const float g = LOAD(gradient, offset_of(&layouts[3], cell));
    const float m = beta1 * LOAD(m_in, offset_of(&layouts[1], cell)) + (1.0f - beta1) * g;
    const float v = beta2 * LOAD(v_in, offset_of(&layouts[2], cell)) + (1.0f - beta2) * g * g;
    const float alpha = sqrt(bias_correction(log_beta2, t)) / bias_correction(log_beta1, t);

    STORE(x_out, offset_of(&layouts[4], cell), x - learning_rate * alpha * (m / (sqrt(v) + epsilon)));
    STORE(m_out, offset_of(&layouts[5], cell), m);
    STORE(v_out, offset_of(&layouts[6], cell), v);
}
