tempe_layer(lang USES ops)
