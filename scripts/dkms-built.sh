#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# DKMS runs this after a build, in the folder that it is about to delete.
#
# usage: dkms-built.sh KDIR FOLDER-OF-MODULES
set -eu

# Other people's trackers link against this; see tracker.mk.
cp Module.symvers "$2"
# Say what was left out here too, since no one reads the log of a build that worked.
bash wrapper/supported.sh "$1" >/dev/null
