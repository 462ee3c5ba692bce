tempe_layer(prim USES base)
