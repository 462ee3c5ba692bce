tempe_layer(data USES base)
