#include "bind.h"
#include "jit/function.h"
#include "jit/scop.h"
#include "lent_memory.h"
#include "numpy.h"
#include "variable.h"

NB_MODULE(_core, module) {
  namespace python = tempe::python;
  // Arrays that live until the interpreter ends are no leak.
  nanobind::set_leak_warnings(false);
  python::connect_interpreter();
  python::connect_numpy();
  python::guard_lent_memory();
  python::order_forks_and_writes();
  python::bind_array(module);
  python::bind_operations(module);
  python::bind_statistics(module);
  python::bind_random(module);
  python::bind_linalg(module);
  python::bind_fft(module);
  python::bind_nn(module);
  python::bind_frame(module);
  python::bind_encoding(module);
  python::bind_sparse(module);
  python::bind_store(module);
  python::bind_script(module);
  python::bind_jit(module);
  python::bind_scop(module);
  python::bind_extensions(module);
  python::bind_devices(module);
  python::bind_cluster(module);
  python::bind_federated(module);
  python::bind_chunks(module);
  python::bind_labels(module);
  python::bind_training(module);
  python::bind_profile(module);
  python::bind_engine(module);
}
