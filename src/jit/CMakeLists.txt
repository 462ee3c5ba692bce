tempe_layer(jit USES base)
