# shellcheck shell=bash

# ensure_environment FILE PREFIX
#
# Makes PREFIX hold the packages that FILE lists. Checkouts share it, perhaps at different commits, so each version of
# FILE is applied once, in place, and removes nothing.
ensure_environment() {
  local file=$1 prefix=$2 applied=$2/applied digest manager action=update
  digest=$(sha256sum <"$file")
  digest=${digest%% *}
  [[ -e $applied/$digest ]] && return

  manager=$(type -P micromamba || type -P mamba || type -P conda) || {
    echo "dev: micromamba, mamba or conda must be on PATH, to install the compiler and the libraries" >&2
    echo "help: micromamba is a single file; see https://mamba.readthedocs.io" >&2
    exit 2
  }
  mkdir -p "$(dirname "$prefix")"
  (
    flock 9
    [[ -e $applied/$digest ]] && exit
    if [[ ! -d $prefix/conda-meta ]]; then
      action=create
      rm -rf "$prefix" # Whatever an interrupted first installation left.
    fi
    echo "dev: installing the packages of $file in $prefix; this may take some minutes"
    # Even when it is quiet, the packages' own scripts print.
    export CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true
    said=$("$manager" env "$action" --quiet --prefix "$prefix" --file "$file" 2>&1 9>&-) || {
      printf '%s\ndev: %s could not install them; the next run tries again\n' "$said" "$manager"
      exit 1
    }
    mkdir -p "$applied"
    touch "$applied/$digest"
  ) 9>"$prefix.lock" </dev/null >&2
}
