tempe_layer(array USES compiler io)
