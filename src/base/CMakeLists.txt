find_package(TBB REQUIRED)
tempe_layer(base LIBRARIES TBB::tbb)
