// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack. Destructors would then
// free objects without the GIL. So the thread waits for the end instead, as it does from Python 3.14 on.
//
// The unwinder calls the personality routine for each frame that has something to destroy. The linker's
// `--wrap` gives this module's frames the one below.
#include <unistd.h>
#include <unwind.h>

extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind, _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) == 0)
    return __real___gxx_personality_v0(version, actions, kind, exception, context);
  while (true) pause();
}

}  // extern "C"
