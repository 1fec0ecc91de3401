# SPDX-License-Identifier: GPL-2.0

# On a kernel that cannot be supported, stop with the reason before the compiler finds others.
lt-verdict := $(shell bash $(src)/wrapper/supported.sh $(objtree) 2>&1)
$(if $(filter 0,$(.SHELLSTATUS)),,$(error $(lt-verdict)))

export LT_INCLUDE_TOP := -I$(src)
subdir-ccflags-y := $(LT_INCLUDE_TOP) -I$(src)/include

# The objects for the C files in a folder.
lt-objects = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/$(1)/*.c)))

obj-m := latency-tracker.o trackers/
latency-tracker-y := latency_tracker.o $(call lt-objects,core) wrapper/btf.o wrapper/offsets.o

# LTTNG names a built tree of lttng-modules.
ifdef LTTNG
lt-lttng-symbols := $(LTTNG)/src/Module.symvers
$(if $(wildcard $(lt-lttng-symbols)),,$(error no $(lt-lttng-symbols): run make in $(LTTNG) first))
KBUILD_EXTRA_SYMBOLS += $(lt-lttng-symbols)
obj-m += wrapper/lttng/
endif

# The tests and the benchmark ask for their own modules too.
obj-$(LT_TESTS) += examples/ tests/modules/ tests/kunit/ bench/modules/
