# Programs that only tests, lint and the manual need. They bring other versions of LLVM, so `./dev` installs them apart.
name: tempe-checks
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1.0  # From version 22, clang-tidy skips the libraries' headers and is three times as fast.
  - clang-22=22.1.0  # The compiler's own headers, which clang-tidy reads.
  - pocl-cpu=7.1
  - cuda-nvrtc=12.9.86
  - firefox=157.0
  - gtk3=3.24.52  # Firefox needs it, and does not say so.
  - geckodriver=0.37.1
  - zsh=5.9
  - fish=4.6.0
  - mkdocs=1.6.1
  - mkdocs-material=9.7.6
