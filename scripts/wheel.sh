#!/usr/bin/env bash
# Installs what is missing, and makes a wheel in dist/ that holds the libraries that it needs.
source "$(dirname "$0")/common.sh"

install_build_tools
build
make_wheel dist
