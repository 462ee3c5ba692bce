# shellcheck shell=bash
# `./dev sanitize` and `./dev fuzz`.

# Switches to a build of its own, by Clang, whose programs and Python carry that sanitizer.
use_sanitizer() {
  set_up_checks
  ensure_environment "$root/environment.yml" "$env"
  build=$root/build.$1
  local gcc=$env/bin/gcc flags
  flags="--target=$("$gcc" -dumpmachine) --sysroot=$("$gcc" -print-sysroot) -isystem $env/include"
  flags+=" --gcc-install-dir=$(dirname "$("$gcc" -print-libgcc-file-name)")"
  toolchain=(-DCMAKE_PREFIX_PATH="$env" -DTEMPE_SANITIZER="$1" -DPython_EXECUTABLE="$env/bin/python"
    -DCMAKE_C_COMPILER="$TEMPE_DEV_CHECKS/bin/clang-22" -DCMAKE_C_FLAGS="$flags"
    -DCMAKE_CXX_COMPILER="$TEMPE_DEV_CHECKS/bin/clang++-22" -DCMAKE_CXX_FLAGS="$flags"
    -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="-L$env/lib -Wl,-rpath,$env/lib,--disable-new-dtags")

  local common="external_symbolizer_path=$env/bin/llvm-symbolizer:allocator_may_return_null=1"
  export TEMPE_SANITIZER=$1
  export ASAN_OPTIONS=$common:handle_abort=1:quarantine_size_mb=64:malloc_context_size=12
  export LSAN_OPTIONS=suppressions=$root/tests/sanitizers/leak.txt:print_suppressions=0
  export UBSAN_OPTIONS=print_stacktrace=1
  # The detector of deadlocks cannot count the locks that Arrow's allocator takes for a fork.
  export TSAN_OPTIONS=$common:detect_deadlocks=0:die_after_fork=0:atexit_sleep_ms=0:suppressions=$root/tests/sanitizers/thread.txt
  export _RJEM_MALLOC_CONF=background_thread:false # Polars would start a thread that ThreadSanitizer crashes in.
  export OPENBLAS_NUM_THREADS=1                    # NumPy's threads wait for each other in ways that it cannot see.
  export PMIX_MCA_gds=hash                         # Its other store wants addresses that a sanitizer has taken.
}

# Reports go to files, since a test may hide a child's standard error, or expect it to fail.
test_with_sanitizer() {
  use_sanitizer "$1"
  make_targets all || return
  local reports=$build/reports status=0
  rm -rf "$reports"
  mkdir "$reports"
  ASAN_OPTIONS+=:log_path=$reports/report
  TSAN_OPTIONS+=:log_path=$reports/report
  export PYTHONHOME=$env
  run_tests "${@:2}" || status=$?
  # Other files only remark on a change of stacks, or on an allocation that was refused.
  if grep -rhE '^SUMMARY|ERROR|FATAL|CHECK failed|runtime error|WARNING: ThreadSanitizer' "$reports" | sort | uniq -c >&2; then
    echo "dev: the reports are in $reports" >&2
    status=1
  fi
  return "$status"
}

sanitize() {
  local sanitizers=(address thread) sanitizer status=0
  if [[ ${1-} == address || ${1-} == thread ]]; then
    sanitizers=("$1")
    shift
  fi
  for sanitizer in "${sanitizers[@]}"; do
    (test_with_sanitizer "$sanitizer" "$@") || status=1
  done
  return "$status"
}

fuzz() {
  use_sanitizer address
  make_targets tempe tempe-fuzz tempe-replay
  UBSAN_OPTIONS+=:halt_on_error=1
  exec "$env/bin/python" -B "$root/tests/fuzz/campaign.py" "$@"
}
