# shellcheck shell=bash
# shellcheck disable=SC2034 # for the scripts that source this
# What the linters and the ports need, beyond the build.

lint_packages=(git shellcheck clang-tidy)
# Each release of these formats or judges a little differently.
lint_wheels=('clang-format==14.0.6' 'ruff==0.17.8' 'mypy==2.5.0' 'import-linter==2.18' './python[typing]'
    'hatchling==1.33.0' tomlkit)
port_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
