tempe_layer(ops USES array)
