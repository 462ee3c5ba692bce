tempe_layer(ir USES prim)
