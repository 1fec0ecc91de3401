# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src) -I$(src)/include

obj-m := latency-tracker.o trackers/

latency-tracker-y := latency_tracker.o
latency-tracker-y += $(addprefix core/, books.o events.o filter.o isolation.o knob.o \
	knob_types.o module.o names.o parse.o pending.o pool.o probe.o report.o scan.o sched.o \
	stack.o stash.o summary.o table.o tasks.o text.o user_stack.o worst.o)
latency-tracker-y += wrapper/btf.o wrapper/offsets.o

# The tests and the benchmark ask for their own modules too.
obj-$(LT_TESTS) += examples/ tests/modules/ tests/kunit/ bench/
