#include "base/error.h"
#include "bind.h"
#include "convert.h"
#include "ops/fft.h"

namespace tempe::python {

template <>
auto from_python<ops::FftNorm>(nb::handle object) {
  if (object.is_none() || object.equal(nb::str("backward"))) return ops::FftNorm::Backward;
  if (object.equal(nb::str("ortho"))) return ops::FftNorm::Ortho;
  if (object.equal(nb::str("forward"))) return ops::FftNorm::Forward;
  fail(ErrorKind::Value, "the norm is 'backward', 'ortho' or 'forward', not {}", nb::repr(object).c_str());
}

void bind_fft(nb::module_& module) {
  bind(module, "fft", ops::fft);
  bind(module, "ifft", ops::ifft);
  bind(module, "rfft", ops::rfft);
  bind(module, "irfft", ops::irfft);
  bind(module, "hfft", ops::hfft);
  bind(module, "ihfft", ops::ihfft);
  bind(module, "fftn", ops::fftn);
  bind(module, "ifftn", ops::ifftn);
  bind(module, "rfftn", ops::rfftn);
  bind(module, "irfftn", ops::irfftn);
  bind(module, "fftfreq", ops::fftfreq);
  bind(module, "rfftfreq", ops::rfftfreq);
  bind(module, "fftshift", ops::fftshift);
  bind(module, "ifftshift", ops::ifftshift);
}

}  // namespace tempe::python
