tempe_layer(compiler USES ir runtime)
