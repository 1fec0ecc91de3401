# SPDX-License-Identifier: GPL-2.0
# For the Kbuild file of a module that uses latency_tracker.h; see examples/Kbuild.

lt-top := $(dir $(lastword $(MAKEFILE_LIST)))

ccflags-y += -I$(lt-top) -I$(lt-top)include

# The core's symbols, from a build in this folder or else from DKMS.
lt-symbols := $(firstword $(wildcard $(lt-top)Module.symvers \
	/var/lib/dkms/latency-tracker/kernel-$(KERNELRELEASE)-*/module/Module.symvers))
KBUILD_EXTRA_SYMBOLS += $(lt-symbols)

ifdef CONFIG_MODULES
$(if $(lt-symbols),,$(error latency-tracker has not been built for Linux $(KERNELRELEASE)))
endif
