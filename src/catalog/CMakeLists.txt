tempe_layer(catalog USES prim data)
