# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src) -I$(src)/include

# The objects for the C files in a folder.
lt-objects = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/$(1)/*.c)))

obj-m := latency-tracker.o trackers/
latency-tracker-y := latency_tracker.o $(call lt-objects,core) wrapper/btf.o wrapper/offsets.o

# The tests and the benchmark ask for their own modules too.
obj-$(LT_TESTS) += examples/ tests/modules/ tests/kunit/ bench/modules/
