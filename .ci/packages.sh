#!/usr/bin/env bash
# Installs the last commit as a stranger would, outside the checkout, and uses it from Python and C.
# Each argument is a way to install: wheel, sdist or git. The wheel is built from the sdist.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH CMAKE_ARGS
# With the same folders as in the checkout, a build finds most of its objects in ccache.
export TMPDIR=$work CCACHE_BASEDIR=$work SKBUILD_BUILD_DIR=build/python

python3 -m venv tools
tools/bin/pip install --quiet build 'cmake>=3.21'
git clone --quiet "$checkout" clone
tools/bin/python -m build --sdist --outdir dist clone >/dev/null

for way in "$@"; do
  python3 -m venv "$way"
  case $way in
    wheel)
      tools/bin/pip wheel --quiet --no-deps --wheel-dir dist dist/*.tar.gz
      source=$(echo dist/*.whl)
      ;;
    sdist) source=$(echo dist/*.tar.gz) ;;
    git) source=git+file://$work/clone ;;
    *) echo "there is no way named '$way'" >&2 && exit 2 ;;
  esac
  "$way/bin/pip" install --quiet --no-compile "$source"
  "$way/bin/navatala" demo

  cp -r clone/examples "$way/project"
  tools/bin/cmake -S "$way/project" -B "$way/build" \
    -Dnavatala_gpu_DIR="$("$way/bin/navatala" info --cmake-dir)"
  tools/bin/cmake --build "$way/build"
  tools/bin/ctest --test-dir "$way/build" --output-on-failure
done
ls -l dist
