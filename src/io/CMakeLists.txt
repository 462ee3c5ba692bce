tempe_layer(io USES catalog)
